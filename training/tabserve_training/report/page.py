"""Assembling the report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from tabserve.common.arrays import Indices
from tabserve.common.summary_table import SummaryTable
from tabserve.store.manifest import Manifest, Measurement
from tabserve.tariffs.book import RateBook
from tabserve_training.charts.canvas import Chart
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.summaries import Summary, summarise
from tabserve_training.evaluation.accuracy import accuracy_tables
from tabserve_training.evaluation.evaluate import HeldOut, backtest_folds
from tabserve_training.evaluation.scores import measure_backtests
from tabserve_training.evaluation.totals import Totals
from tabserve_training.fitting.fit import Fitted
from tabserve_training.project.project import Project
from tabserve_training.report.accuracy import accuracy_charts
from tabserve_training.report.drivers import drivers
from tabserve_training.report.explorer import explorer
from tabserve_training.report.fairness import FairnessSection
from tabserve_training.report.levels import level_tables
from tabserve_training.report.notes import stored_points
from tabserve_training.report.plan import cost_of_statements, subject_of
from tabserve_training.report.rating import Portfolio, RatingSection, rating_section
from tabserve_training.report.reasons import Letters
from tabserve_training.report.reproduction import shown_spec, training_command
from tabserve_training.report.templating import TEMPLATES
from tabserve_training.splits.folds import Folds


def prepare_report(
    project: Project,
    manifest: Manifest,
    dataset: Dataset,
    final: Fitted,
    folds: Folds,
    held_out: HeldOut,
    sample: Indices,
    fairness: FairnessSection,
    findings: Sequence[SummaryTable | Chart] = (),
    letters: Letters | None = None,
    movement: Sequence[SummaryTable] = (),
    notes: Sequence[str] = (),
) -> Callable[[str, int], str]:
    """Does the work now. The result writes the page for a model's name, once the version's number is known.

    `sample` holds rows of the table in random order.
    """
    family = dataset.family
    backtest = held_out.backtest
    rating = _rating(manifest, dataset, final, held_out)
    contents = {
        "manifest": manifest,
        "target": manifest.target,
        "family": family,
        "evaluation": manifest.evaluation,
        "charts": accuracy_charts(family, {"This model": backtest}),
        "summary_tables": accuracy_tables(family, backtest),
        "explorer": explorer(family, backtest, fairness.cohorts, rating.book.tariff if rating else None),
        "totals_meaning": Totals.of(family, backtest).meaning,
        "findings": findings,
        "cost_of_statements": cost_of_statements(manifest.evaluation),
        "movement": movement,
        "points": stored_points(notes),
        "subject_of": partial(subject_of, fields=manifest.fields),
        "levels": level_tables(final, rating.book if rating else None),
        "letters": letters,
        "rating": rating,
        "training_scores": _training_scores(final, folds),
        "learners": final.summaries(),
        "summaries": _summaries(dataset),
        "drivers": drivers(dataset, final.model, sample),
        "fairness": fairness,
        "left_out": project.left_out,
        "command": training_command(project, manifest),
        "spec_text": shown_spec(project),
    }
    template = TEMPLATES.get_template("report.html")
    return lambda name, version: template.render(contents, name=name, version=version)


def _rating(manifest: Manifest, dataset: Dataset, final: Fitted, held_out: HeldOut) -> RatingSection | None:
    book = RateBook.of(manifest, final.tensors)
    if book is None:
        return None
    known = Portfolio(dataset.values, dataset.years * dataset.outcomes.weight)
    totals = Totals.of(dataset.family, held_out.backtest)
    return rating_section(book, final.model, known, dataset.values[held_out.rows], totals, is_held_out=True)


def _training_scores(final: Fitted, folds: Folds) -> dict[str, Measurement]:
    """The rows and the arithmetic of the held-out scores, but from a model that has learned from those rows."""
    return measure_backtests(final.model.family, backtest_folds(folds, [final] * len(folds.test)))


def _summaries(dataset: Dataset) -> list[Summary]:
    """The target's comes first."""
    summaries = [summarise(dataset.family.field, dataset.y)]
    if dataset.exposure is not None:
        summaries += [summarise(field, dataset.exposure) for field in dataset.fields if field.role == "exposure"]
    return summaries + list(map(summarise, dataset.inputs, dataset.values.T))
