"""What the served model needs that a fold's does not: summaries of the table, for warnings, drift and reasons."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.model.definition import Definition
from tabserve.model.model import Model
from tabserve.model.unusual import NormalScores, UnusualRows
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.fields import typical
from tabserve_training.evaluation.population import answer_profile, input_bins
from tabserve_training.fitting.fit import Fitted
from tabserve_training.fitting.reference import with_reference
from tabserve_training.selection.information import FEW_EVENTS
from tabserve_training.selection.plan import Selection
from tabserve_training.unusual import fit_usual

_CLUSTER_ROWS = 25
_MOST_CLUSTERS = 200


def with_monitoring(dataset: Dataset, fitted: Fitted, seed: int) -> Fitted:
    usual, usual_tensors = fit_usual(dataset, seed)
    learned = {"target": dataset.target, "usual": usual}
    definition = _with_learned_gaps(fitted.definition.model_copy(update=learned), fitted.selection)
    definition = _with_usual_example(dataset, definition, usual_tensors)
    tensors = with_reference(dataset, definition, {**fitted.tensors, **usual_tensors})
    return replace(fitted, definition=definition, tensors=tensors, model=Model(definition, tensors))


def drift_bins(dataset: Dataset, model: Model) -> dict[str, Any]:
    """The manifest's distributions, as the rows' weights have them."""
    weights = dataset.outcomes.weight
    inputs = zip(dataset.inputs, model.monitored_inputs(dataset.values).T, strict=True)
    bins = [input_bins(field, values, weights) for field, values in inputs]
    return answer_profile(model, dataset.request(np.arange(dataset.rows)), weights, bins)


def _with_learned_gaps(definition: Definition, selection: Selection) -> Definition:
    """By the rule that lets a field be optional."""
    information = selection.information
    is_gap = np.isnan(selection.dataset.values[selection.rows])
    events = information.events * (information.shares @ is_gap)
    learned = {field.name for field, own in zip(definition.inputs, events, strict=True) if own >= FEW_EVENTS}
    fields = [field.model_copy(update={"has_learned_gap": field.name in learned}) for field in definition.fields]
    return definition.model_copy(update={"fields": tuple(fields)})


def _with_usual_example(dataset: Dataset, definition: Definition, tensors: Tensors) -> Definition:
    """Each field's middle value need not go with the others'. Where it does not, a nearby cluster's middles do."""
    if definition.usual is None:
        return definition
    unusual = UnusualRows(dataset.inputs, definition.usual, tensors)
    baseline = np.array([definition.baseline])
    if not unusual(baseline):
        return definition
    checked = list(definition.usual.inputs)
    middles = _nearby_middles(dataset, baseline, checked, NormalScores(tensors))
    middle = next((row for row in middles if not unusual(row)), baseline)

    examples = {}
    for position in checked:
        field = dataset.inputs[position]
        if field.example == field.show(definition.baseline[position]):  # an example from the spec stays
            examples[field.name] = field.show(middle[0, position])
    fields = [
        field.model_copy(update={"example": examples.get(field.name, field.example)}) for field in definition.fields
    ]
    return definition.model_copy(update={"fields": tuple(fields)})


def _nearby_middles(
    dataset: Dataset, baseline: Floats, checked: list[int], normal_scores: NormalScores
) -> Iterator[Floats]:
    """`[1, inputs]` for the cluster around each row, from the row nearest to the baseline outward."""
    scores = normal_scores(dataset.values[:, checked].T)
    distances = np.square(scores - normal_scores(baseline[:, checked].T)).sum(axis=0)
    for centre in np.argsort(distances, kind="stable")[:_MOST_CLUSTERS]:
        cluster = np.argsort(np.square(scores - scores[:, [centre]]).sum(axis=0))[:_CLUSTER_ROWS]
        middle = baseline.copy()
        for position in checked:
            middle[0, position] = typical(dataset.inputs[position], dataset.values[cluster, position])
        yield middle
