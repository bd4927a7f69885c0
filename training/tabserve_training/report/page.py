"""Assembling the report."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tabserve.common.arrays import Indices
from tabserve.common.summary_table import SummaryTable
from tabserve.model.model import Model
from tabserve.store.manifest import Manifest, Measurement
from tabserve_training.charts.canvas import Chart
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.summaries import MISSING, Summary, summarise, title
from tabserve_training.evaluation.accuracy import accuracy_tables
from tabserve_training.evaluation.audit import Cohorts, audit, large_cohorts
from tabserve_training.evaluation.evaluate import HeldOut
from tabserve_training.evaluation.scores import measure_folds
from tabserve_training.families import objective_of
from tabserve_training.fitting.fit import Fitted
from tabserve_training.report.drivers import drivers
from tabserve_training.report.templating import TEMPLATES
from tabserve_training.splits.folds import Folds


def prepare_report(
    manifest: Manifest,
    dataset: Dataset,
    final: Fitted,
    folds: Folds,
    held_out: HeldOut,
    sample: Indices,
    findings: Sequence[SummaryTable | Chart] = (),
) -> Callable[[int], str]:
    """Does the work now. The result writes the page once the version's number is known.

    `sample` holds rows of the table in random order.
    """
    family = dataset.family
    objective = objective_of(family)
    cohorts = _protected_cohorts(dataset, held_out)
    contents = {
        "manifest": manifest,
        "target": manifest.target,
        "family": family,
        "objective": objective,
        "evaluation": manifest.evaluation,
        "charts": objective.charts(held_out.backtest),
        "summary_tables": accuracy_tables(family, held_out.backtest, cohorts),
        "findings": findings,
        "training_scores": _training_scores(dataset, final.model, folds),
        "learners": final.summaries(),
        "summaries": _summaries(dataset),
        "drivers": drivers(dataset, final.model, sample),
        "audits": _audits(dataset, held_out),
    }
    template = TEMPLATES.get_template("report.html")
    return lambda version: template.render(contents, version=version)


def _training_scores(dataset: Dataset, final: Model, folds: Folds) -> dict[str, Measurement]:
    """The rows and the arithmetic of the held-out scores, but from a model that has learned from those rows."""
    actual = [dataset.outcomes.take(rows) for rows in folds.test]
    expected = []
    for rows in folds.test:
        answers = final.score(dataset.request(rows))
        expected.append(dataset.family.expected(answers.columns))
    return measure_folds(dataset.family, actual, expected)


def _summaries(dataset: Dataset) -> list[Summary]:
    """The target's comes first."""
    summaries = [summarise(dataset.family.field, dataset.y)]
    if dataset.exposure is not None:
        summaries += [summarise(field, dataset.exposure) for field in dataset.fields if field.role == "exposure"]
    return summaries + list(map(summarise, dataset.inputs, dataset.values.T))


def _protected_cohorts(dataset: Dataset, held_out: HeldOut) -> Cohorts:
    cohorts = {}
    for field in dataset.fields:
        if field.name in dataset.protected:
            values = dataset.protected[field.name][held_out.rows]
            # A few rows that lack the value would often pass for the most favoured group.
            groups = large_cohorts(field, values)
            cohorts[title(field)] = {name: rows for name, rows in groups.items() if name != MISSING}
    return cohorts


def _audits(dataset: Dataset, held_out: HeldOut) -> list[SummaryTable]:
    values = {name: column[held_out.rows] for name, column in dataset.protected.items()}
    protected = [field for field in dataset.fields if field.role == "protected"]
    return [audit(dataset.family, field, values.get(field.name), held_out.backtest) for field in protected]
