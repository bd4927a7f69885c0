"""Assembling the report."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from sklearn.metrics import confusion_matrix

from tabserve.model.fields import Floats, Indices
from tabserve.model.manifest import METRIC_NAMES, Manifest, figure
from tabserve.model.outputs import Choices, Estimates
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.summaries import SMALL_COUNT, label, summarise, target_as_field
from tabserve_training.evaluation.evaluate import HeldOut, quantity
from tabserve_training.evaluation.metrics import chosen_classes, measure, ranked_bins
from tabserve_training.fitting.fit import Fitted
from tabserve_training.report import plots
from tabserve_training.report.audit import MIN_GROUP_ROWS, audits, rate
from tabserve_training.report.influence import influence

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"figure": figure, "count": "{:,}".format, "percent": "{:.1%}".format}
_TEMPLATES.globals |= {"label": label, "metric_names": METRIC_NAMES, "plots": plots, "small_count": SMALL_COUNT}


def render_report(
    manifest: Manifest, dataset: Dataset, final: Fitted, held_out: HeldOut, sample: Indices, fitted: Estimates | Choices
) -> str:
    """`fitted` holds the final model's answers for the `sample` of its own training rows."""
    importance, responses = influence(dataset, final.predictor, dataset.values[sample])
    columns = [(target_as_field(dataset.target), dataset.y), *zip(dataset.inputs, dataset.values.T, strict=True)]
    means = np.concatenate([response.means for response in responses])
    return _TEMPLATES.get_template("report.html").render(
        manifest=manifest,
        target=manifest.target,
        evaluation=manifest.evaluation,
        held_out=held_out,
        in_sample=measure(dataset.target, dataset.y[sample], quantity(fitted)),
        history=final.history,
        layers=_layers(final),
        summaries=[summarise(*column) for column in columns],
        importance=importance,
        responses=responses,
        response_limits=(float(means.min()), float(means.max())),
        audits=audits(dataset, held_out),
        min_group_rows=MIN_GROUP_ROWS,
        **(_classes(dataset, held_out) if held_out.covered is None else _coverage(held_out, held_out.covered)),
    )


def _classes(dataset: Dataset, held_out: HeldOut) -> dict[str, Any]:
    chosen = chosen_classes(dataset.target, held_out.predicted)
    return {"confusion": confusion_matrix(held_out.y, chosen, labels=range(len(dataset.target.classes))).tolist()}


def _coverage(held_out: HeldOut, covered: Floats) -> dict[str, Any]:
    bins = ranked_bins(held_out.predicted, 5, plots.BIN_ROWS)
    return {"coverage": [(held_out.predicted[rows].mean(), len(rows), rate(covered[rows])) for rows in bins]}


def _layers(final: Fitted) -> list[tuple[str, int, int, int]]:
    """Each layer's name, inputs, units and parameters."""
    depth = len(final.pipeline.architecture.hidden)
    names = {f"dense{i}": f"Hidden {i + 1} (ReLU)" for i in range(depth)}
    names |= {f"dense{depth}": "Output", "linear": "Linear path", "difficulty": "Difficulty path"}
    layers = []
    for key, name in names.items():
        kernel, bias = final.tensors.get(f"{key}.kernel"), final.tensors.get(f"{key}.bias")
        if kernel is not None and (size := kernel.size + (0 if bias is None else bias.size)):
            layers.append((name, kernel.shape[1], kernel.shape[2], size))
    return layers
