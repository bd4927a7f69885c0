"""Fitting the level and the slope to a table, and the version that has them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from tabserve.common.errors import TabserveError
from tabserve.common.figures import amount, plain
from tabserve.common.summary_table import SummaryTable
from tabserve.families.binary import POSITIVE, Binary
from tabserve.store import bundle
from tabserve.store.manifest import Evaluation, Manifest
from tabserve.store.stored import StoredModel
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.edits.origin import edited_file
from tabserve_training.assessment.assessment import Assessed
from tabserve_training.assessment.calibration import FEWEST_EVENTS, Bands
from tabserve_training.assessment.jackknife import Estimate
from tabserve_training.assessment.maturity import lacks_good_cases, waits_for_outcomes
from tabserve_training.assessment.page import render_page
from tabserve_training.assessment.reading import Question, assess
from tabserve_training.evaluation.totals import Totals
from tabserve_training.importing.tariff import scores_in_sample
from tabserve_training.recalibration.rescaling import SLOPE_DECIMALS, rescaled
from tabserve_training.report.rating import Portfolio, rating_section

_CLEAR_SLOPE = 2.5  # standard errors from 1
_MET = 1e-4  # of the total


@dataclass(frozen=True)
class Recalibrated:
    notes: list[str]
    evaluation: Evaluation
    files: Callable[[int], dict[str, bytes]]


def recalibrate(base: StoredModel, data: Source, options: ReadOptions, question: Question) -> Recalibrated:
    if not base.family.has_direction:
        raise TabserveError(f"'{base.name}' has three or more classes, and so no one level. Train it again instead.")
    book = RateBook.of(base.manifest, base.bundle.tensors)
    (before,) = assess([base], data, options, question).versions
    bands = Bands.of_backtest(base.family, before.backtest)
    if lacks_good_cases(bands):
        raise TabserveError(
            f"Every row of '{data.name}' with a '{base.family.target.column}' went wrong, so it would set the level "
            "far too high. Give every case that was taken up, also those without a default or a claim."
        )
    if before.seems_young:
        raise TabserveError(
            f"The latest rows of '{data.name}' fall far shorter of what was expected than the earliest, as if their "
            "outcomes were still to come. Leave them out with --window MONTHS, or pass --window 0 if they are complete."
        )
    slope, of_slope = _chosen_slope(bands, before, _chosen_cells(base, book))
    level = bands.line(slope)
    if level is None:
        raise TabserveError(
            f"'{data.name}' has too few outcomes to fit a level: it takes about {FEWEST_EVENTS} bad cases and as many "
            "good ones, or as many claims."
        )

    # Once more if the total is missed, since a trend and the target's limits take no part in the line.
    intercept = level.intercept
    for _ in range(2):
        manifest, intercept = rescaled(base, intercept, slope)
        model = _loaded(base, manifest)
        assessment = assess([base, model], data, options, replace(question, live=base.version, keeps_inputs=bool(book)))
        before, after = assessment.versions
        fitted = Bands.of_backtest(base.family, after.backtest)
        rest = fitted.line(1.0)
        if rest is None or abs(fitted.actual.sum() - fitted.expected.sum()) <= _MET * abs(fitted.expected).sum():
            break
        intercept += rest.intercept
    _require_reasons(base, model)

    evaluation = scores_in_sample("The recalibrated version", base, before, after, data.name)
    manifest = model.manifest.model_copy(update={"evaluation": evaluation})
    new_book = RateBook.of(manifest, base.bundle.tensors)
    notes = [_describe_level(bands, fitted, question), of_slope]
    notes += [_describe_cells(book, new_book, slope)] if book and new_book else []
    notes += [_describe_approvals(base.family, before, after)] if isinstance(base.family, Binary) else []
    summary = SummaryTable(f"Recalibrated from version {base.version}", " ".join(notes), [])
    rating = None
    if new_book and after.inputs is not None:
        totals = Totals.of(model.family, after.backtest)
        portfolio = Portfolio(after.inputs, totals.units)
        rating = rating_section(new_book, model, portfolio, after.inputs, totals, is_held_out=False)

    def files(number: int) -> dict[str, bytes]:
        versions = [replace(before, is_live=False), replace(after, version=number)]
        versions = [replace(each, in_training=None, seen="") for each in versions]
        shown = replace(assessment, versions=versions, live=None, cautions=[evaluation.verdict])
        return bundle.pack(manifest, base.bundle.tensors, render_page(shown, [summary], rating))

    return Recalibrated([*assessment.notes, *notes], evaluation, files)


def _loaded(base: StoredModel, manifest: Manifest) -> StoredModel:
    return StoredModel(base.name, base.version + 1, bundle.Bundle(manifest, base.bundle.tensors, b"", checksum=""))


def _chosen_cells(base: StoredModel, book: RateBook | None) -> str | None:
    """Those that the user set, in words."""
    if file := edited_file(base.manifest):
        return f"the cells imported from '{file}'"
    if book and any(table.fixed for table in book.tariff.tables):
        return "the cells that the spec fixes"
    return None


def _chosen_slope(bands: Bands, before: Assessed, chosen_cells: str | None) -> tuple[float, str]:
    """With the reason."""
    stays = "so only the level changes"
    if before.seen:
        return 1.0, f"{before.seen} Such rows say nothing of the slope, {stays}."
    line = bands.line()
    if line is None:
        return 1.0, f"The rows cannot tell the slope, {stays}."
    slope = line.slope
    found = f"The calibration slope is {_with_limits(slope)}"
    if abs(slope.value - 1) <= _CLEAR_SLOPE * slope.error or round(slope.value, SLOPE_DECIMALS) == 1:
        return 1.0, f"{found}. That may be chance, {stays}."
    if slope.lower <= 0 or round(slope.value, SLOPE_DECIMALS) == 0:
        return 1.0, f"{found}: the model hardly ranks these rows. Only the level changes, and it needs retraining."
    if chosen_cells:
        return 1.0, f"{found}, but that would move {chosen_cells}, {stays}."
    spread = "more" if slope.value > 1 else "less"
    return round(slope.value, SLOPE_DECIMALS), f"{found}, so the answers are spread {spread} widely."


def _with_limits(estimate: Estimate) -> str:
    return f"{estimate.value:.2f} ({estimate.lower:.2f} to {estimate.upper:.2f})"


def _describe_level(before: Bands, after: Bands, question: Question) -> str:
    actual, was, now = (amount(float(sums.sum())) for sums in (before.actual, before.expected, after.expected))
    text = f"On {len(before.cases):,} rows the actual total is {actual}. The expected one goes from {was} to {now}."
    if ratio := before.ratio():
        chance = ", which may be chance" if ratio.lower < 1 < ratio.upper else ""
        text += f" Actual over expected was {_with_limits(ratio)}{chance}."
        if ratio.value < 1 and question.window is None and waits_for_outcomes(before.family):
            text += " That holds only if no outcome is still to come: --window leaves out young rows."
    return text


def _describe_cells(old: RateBook, new: RateBook, slope: float) -> str:
    how = "raised to the power of" if old.tariff.unit == "factor" else "multiplied by"
    others = "The other cells stay" if slope == 1 else f"Every other cell is {how} {slope}"
    return f"The base goes from {plain(old.tariff.base)} to {plain(new.tariff.base)}. {others}."


def _describe_approvals(family: Binary, before: Assessed, after: Assessed) -> str:
    weight = before.backtest.outcomes.weight
    was, now = (
        (family.choose(each.backtest.expected) != family.adverse) @ weight / weight.sum() for each in (before, after)
    )
    threshold = family.target.threshold
    return (
        f"The threshold stays at {threshold:g}, so the share of these rows approved goes from {was:.1%} to {now:.1%}."
    )


def _require_reasons(base: StoredModel, new: StoredModel) -> None:
    """Reasons say where a row falls behind a reference. If that were declined too, a decline might have none."""
    family = base.family
    if not isinstance(family, Binary):
        return
    answers = (model.score(model.check.rows([base.example]), explain=True).answers()[0] for model in (base, new))
    was, now = ((answer["baseline"] >= family.target.threshold) == (family.adverse == POSITIVE) for answer in answers)
    if now and not was:
        raise TabserveError(
            f"At that level the threshold of {family.target.threshold:g} would decline the average approved applicant, "
            f"so a decline could get no reason. Move it first with 'tabserve threshold', or train '{base.name}' again."
        )
