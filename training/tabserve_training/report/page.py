"""Assembling the report."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.families.judging import Exhibit
from tabserve.model.model import Model
from tabserve.store.manifest import Manifest, Score
from tabserve_training.charts.canvas import Chart
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.summaries import summarise
from tabserve_training.evaluation.audit import audit
from tabserve_training.evaluation.evaluate import HeldOut
from tabserve_training.evaluation.scores import score_folds
from tabserve_training.families import objective_of
from tabserve_training.fitting.fit import Fitted
from tabserve_training.report.influence import influence
from tabserve_training.report.templating import TEMPLATES
from tabserve_training.splits.folds import Folds


def prepare_report(
    manifest: Manifest,
    dataset: Dataset,
    final: Fitted,
    folds: Folds,
    held_out: HeldOut,
    sample: Indices,
    findings: Sequence[Exhibit | Chart] = (),
) -> Callable[[int], str]:
    """Does the work now. The result writes the page once the version's number is known.

    `sample` holds rows of the table in random order.
    """
    family = dataset.family
    objective = objective_of(family)
    importance, responses = influence(dataset, final.model, dataset.values[sample])
    means = np.concatenate([response.means for response in responses])
    summaries = [summarise(family.field, dataset.y), *map(summarise, dataset.inputs, dataset.values.T)]
    contents = {
        "manifest": manifest,
        "target": manifest.target,
        "family": family,
        "objective": objective,
        "evaluation": manifest.evaluation,
        "charts": objective.charts(held_out.judged),
        "exhibits": family.exhibits(held_out.judged),
        "findings": findings,
        "training_scores": _training_scores(dataset, final.model, folds),
        "portraits": final.portraits(),
        "summaries": summaries,
        "importance": importance,
        "responses": responses,
        "response_limits": (float(means.min()), float(means.max())),
        "audits": _audits(dataset, held_out),
    }
    template = TEMPLATES.get_template("report.html")
    return lambda version: template.render(contents, version=version)


def _training_scores(dataset: Dataset, final: Model, folds: Folds) -> dict[str, Score]:
    """The rows and the arithmetic of the held-out scores, but from a model that has learned from those rows."""
    actual = [dataset.outcomes.take(rows) for rows in folds.test]
    expected = []
    for rows in folds.test:
        answers = final.score(dataset.request(rows))
        expected.append(dataset.family.expected(answers.columns))
    return score_folds(dataset.family, actual, expected)


def _audits(dataset: Dataset, held_out: HeldOut) -> list[Exhibit]:
    values = {name: column[held_out.rows] for name, column in dataset.protected.items()}
    protected = [field for field in dataset.fields if field.role == "protected"]
    return [audit(dataset.family, field, values.get(field.name), held_out.judged) for field in protected]


def render_report(
    manifest: Manifest, dataset: Dataset, final: Fitted, held_out: HeldOut, sample: Indices, fitted: object
) -> str:
    return prepare_report(manifest, dataset, final, Folds("", [sample], [sample]), held_out, sample)(1)
