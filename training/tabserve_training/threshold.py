"""A new version of a binary model that differs only in its threshold."""

from __future__ import annotations

from tabserve.common.errors import TabserveError
from tabserve.families.binary import POSITIVE, Binary
from tabserve.store import bundle
from tabserve.store.folder import Store
from tabserve.store.manifest import Evaluation, Measurement
from tabserve.store.stored import StoredModel
from tabserve_training.report.revision import revised_report


def store_with_threshold(store: Store, base: StoredModel, threshold: float) -> int:
    """Returns the new version's number. Making it live is the caller's choice."""
    if not isinstance(base.family, Binary):
        raise TabserveError(f"'{base.name}' has no threshold: only a model of two classes does.")
    if not 0 < threshold < 1:
        raise TabserveError(f"A threshold is a probability between 0 and 1, such as 0.2, not {threshold:g}.")
    old = base.manifest
    if threshold == old.target.threshold:
        raise TabserveError(
            f"Version {base.version} of '{base.name}' has that threshold already. "
            f"To make it live: tabserve promote {base.name} {base.version}"
        )
    _require_reasons(base, base.family, threshold)
    changes = {
        "target": old.target.model_copy(update={"threshold": threshold}),
        "evaluation": _without(old.evaluation, base.family.threshold_metrics),
        "training": old.training.model_copy(update={"based_on": base.version}),
    }
    manifest = old.model_copy(update=changes)

    def files(number: int) -> dict[str, bytes]:
        return bundle.pack(manifest, base.bundle.tensors, revised_report(base, manifest, number))

    store.check_writable(base.name)
    return store.add_version(base.name, files)


def _require_reasons(base: StoredModel, family: Binary, threshold: float) -> None:
    """Reasons say where a row falls behind a reference. If that were declined too, a decline might have none."""
    (answer,) = base.score(base.check.rows([base.example]), explain=True).answers()
    reference = answer["baseline"]
    if family.adverse == POSITIVE:
        is_too_strict = threshold < family.target.threshold and threshold <= reference
    else:
        is_too_strict = threshold > max(family.target.threshold, reference)
    if is_too_strict:
        raise TabserveError(
            f"A threshold of {threshold:g} would decline the applicant whom reasons compare with, at {reference:.3g}, "
            f"so a decline could get no reason. To go that far: tabserve train {base.name} --threshold {threshold:g}"
        )


def _without(evaluation: Evaluation, metrics: tuple[str, ...]) -> Evaluation:
    """Those were measured at the old threshold, on rows that a bundle does not keep."""

    def others(scores: dict[str, Measurement]) -> dict[str, Measurement]:
        return {metric: score for metric, score in scores.items() if metric not in metrics}

    baselines = {name: others(scores) for name, scores in evaluation.baselines.items()}
    return evaluation.model_copy(update={"scores": others(evaluation.scores), "baselines": baselines})
