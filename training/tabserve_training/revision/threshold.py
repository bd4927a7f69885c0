"""A new version of a binary model that differs only in its threshold."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tabserve.common.errors import TabserveError
from tabserve.families.binary import POSITIVE, Binary
from tabserve.store.folder import Store
from tabserve.store.manifest import Evaluation, Measurement
from tabserve.store.stored import StoredModel
from tabserve.tariffs.book import LEARNER, RateBook
from tabserve.tariffs.edits.origin import edited_file
from tabserve_training.evaluation.approvals import approvals_of, describe_cutoff
from tabserve_training.project.scoring import scoring_table
from tabserve_training.revision.applicants import Applicants, read_applicants
from tabserve_training.revision.cutoffs import by_approval_rate, by_money, by_points
from tabserve_training.revision.storing import store_revision


@dataclass(frozen=True)
class Wish:
    """One of four ways to say which threshold is wanted. `gain` and `loss` go together."""

    probability: float | None = None
    approve: float | None = None
    points: float | None = None
    gain: str | None = None
    loss: str | None = None


@dataclass(frozen=True)
class Chosen:
    threshold: float
    effect: str
    """The share approved, and their bad rate."""
    notes: list[str]


def choose_threshold(store: Store, base: StoredModel, wish: Wish, data: Path | None) -> Chosen:
    """A version knows what each threshold does to its own table, so only money and other rows need one read."""
    family = _binary(base)
    book = RateBook.of(base.manifest, base.bundle.tensors)
    card = book.tariff if book else None
    applicants = _applicants(store, base, wish, data)
    counted = None
    if applicants:
        counted = approvals_of(family, applicants.probabilities, applicants.weights, None, "as the model expects it")
    approvals = counted if data else base.manifest.approvals or counted
    notes = list(applicants.notes) if applicants else []
    if wish.probability is not None:
        threshold = _checked(wish.probability)
    elif wish.points is not None:
        threshold = by_points(card, wish.points)
    elif wish.approve is not None:
        assert approvals is not None
        threshold = by_approval_rate(approvals, wish.approve)
    else:
        assert applicants is not None and counted is not None
        threshold, profit = by_money(family, applicants, counted)
        notes.append(profit)
    return Chosen(threshold, describe_cutoff(threshold, approvals, card), notes)


def store_with_threshold(store: Store, base: StoredModel, threshold: float, effect: str = "") -> int:
    """Returns the new version's number. Making it live is the caller's choice."""
    family, old = _binary(base), base.manifest
    if _checked(threshold) == old.target.threshold:
        is_live = store.current(base.name) == base.version
        advice = "" if is_live else f" To make it live: tabserve promote {base.name} {base.version}"
        raise TabserveError(f"Version {base.version} of '{base.name}' has that threshold already.{advice}")
    _require_reasons(base, family, threshold)
    changes = {
        "target": old.target.model_copy(update={"threshold": threshold}),
        "evaluation": _without(old.evaluation, family.threshold_metrics),
    }
    return store_revision(store, base, old.model_copy(update=changes), effect)


def _binary(model: StoredModel) -> Binary:
    if not isinstance(model.family, Binary):
        raise TabserveError(f"'{model.name}' has no threshold: only a model of two classes does.")
    return model.family


def _checked(threshold: float) -> float:
    if not 0 < threshold < 1:
        raise TabserveError(
            f"A threshold is a probability between 0 and 1, such as 0.2, not {threshold:g}. "
            "--points takes a score, and --approve a percentage."
        )
    return threshold


def _applicants(store: Store, base: StoredModel, wish: Wish, data: Path | None) -> Applicants | None:
    formulas = [(option, text) for option, text in (("--gain", wish.gain), ("--loss", wish.loss)) if text is not None]

    def read() -> Applicants:
        return read_applicants(base, *scoring_table(store.folder(base.name), data), formulas)

    is_counted = base.manifest.approvals is not None
    if data or formulas or (wish.approve is not None and not is_counted):
        return read()
    if not is_counted:
        with suppress(TabserveError):  # a threshold that is given needs no table
            return read()
    return None


def _require_reasons(base: StoredModel, family: Binary, threshold: float) -> None:
    """Reasons say where a row falls behind a reference. If that were declined too, a decline might have none."""
    (answer,) = base.score(base.check.rows([base.example]), explain=True).answers()
    reference = answer["baseline"]
    if family.adverse == POSITIVE:
        is_too_strict = threshold < family.target.threshold and threshold <= reference
    else:
        is_too_strict = threshold > max(family.target.threshold, reference)
    if is_too_strict:
        recipe = LEARNER if edited_file(base.manifest) else base.manifest.training.recipe
        same_kind = f" --recipe {recipe}" if RateBook.of(base.manifest, base.bundle.tensors) else ""
        raise TabserveError(
            f"A threshold of {threshold:g} would decline the applicant whom reasons compare with, at {reference:.3g}, "
            "so a decline could get no reason. "
            f"To go that far: tabserve train {base.name}{same_kind} --threshold {threshold:g}"
        )


def _without(evaluation: Evaluation, metrics: tuple[str, ...]) -> Evaluation:
    """Those were measured at the old threshold, on rows that a bundle does not keep."""

    def others(scores: dict[str, Measurement]) -> dict[str, Measurement]:
        return {metric: score for metric, score in scores.items() if metric not in metrics}

    baselines = {name: others(scores) for name, scores in evaluation.baselines.items()}
    return evaluation.model_copy(update={"scores": others(evaluation.scores), "baselines": baselines})
