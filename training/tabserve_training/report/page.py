"""Assembling the report."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from tabserve.common.arrays import Indices
from tabserve.common.figures import figure
from tabserve.families.judging import BIN_ROWS, Exhibit
from tabserve.families.metrics import METRIC_NAMES
from tabserve.model.predictions import Predictions
from tabserve.store.manifest import Manifest
from tabserve_training.charts import plots
from tabserve_training.charts.canvas import COLOURS
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.summaries import SMALL_COUNT, label, summarise
from tabserve_training.evaluation.audit import audit
from tabserve_training.evaluation.evaluate import HeldOut
from tabserve_training.families import objective_of
from tabserve_training.fitting.fit import Fitted
from tabserve_training.report.influence import influence

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"figure": figure, "count": "{:,}".format, "percent": "{:.1%}".format}
_TEMPLATES.globals |= {
    "label": label,
    "metric_names": METRIC_NAMES,
    "plots": plots,
    "colours": COLOURS,
    "small_count": SMALL_COUNT,
    "bin_rows": BIN_ROWS,
}


def render_report(
    manifest: Manifest, dataset: Dataset, final: Fitted, held_out: HeldOut, sample: Indices, fitted: Predictions
) -> str:
    """`fitted` holds the final model's answers for the `sample` of its own training rows."""
    family = dataset.family
    objective = objective_of(family)
    importance, responses = influence(dataset, final.model, dataset.values[sample])
    means = np.concatenate([response.means for response in responses])
    summaries = [summarise(family.field, dataset.y), *map(summarise, dataset.inputs, dataset.values.T)]
    return _TEMPLATES.get_template("report.html").render(
        manifest=manifest,
        target=manifest.target,
        family=family,
        objective=objective,
        evaluation=manifest.evaluation,
        charts=objective.charts(held_out.judged),
        exhibits=family.exhibits(held_out.judged),
        in_sample=family.measure(dataset.outcomes.take(sample), family.expected(fitted.columns)),
        portraits=final.portraits(),
        summaries=summaries,
        importance=importance,
        responses=responses,
        response_limits=(float(means.min()), float(means.max())),
        audits=_audits(dataset, held_out),
    )


def _audits(dataset: Dataset, held_out: HeldOut) -> list[Exhibit]:
    values = {name: column[held_out.rows] for name, column in dataset.protected.items()}
    protected = [field for field in dataset.fields if field.role == "protected"]
    return [audit(dataset.family, field, values.get(field.name), held_out.judged) for field in protected]
