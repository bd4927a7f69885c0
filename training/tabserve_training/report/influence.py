"""Which fields move the answer, and how."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabserve.model.fields import Field, Floats
from tabserve.model.predictor import Predictor
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.evaluate import quantity

_IMPORTANCE_CELLS = 24_000
_CURVE_ROWS = 100
_CURVE_POINTS = 20
_CURVE_LEVELS = 10
_MAIN_FIELDS = 9


@dataclass(frozen=True)
class Response:
    field: Field
    grid: Floats
    means: Floats
    """One row a grid point; one column, or one for each of several classes."""


def influence(
    dataset: Dataset, predictor: Predictor, sample: Floats
) -> tuple[list[tuple[Field, float]], list[Response]]:
    """Fields by the mean change in the answer when they are shuffled, and the main ones' response curves."""

    def answer(rows: Floats) -> Floats:
        outputs = quantity(predictor(rows)).reshape(len(rows), -1)
        return outputs[:, 1:] if dataset.target.task == "binary" else outputs

    rows = sample[: max(100, min(2000, _IMPORTANCE_CELLS // len(dataset.inputs)))]
    before, changes = answer(rows), []
    for position in range(len(dataset.inputs)):
        shuffled = rows.copy()
        shuffled[:, position] = np.roll(rows[:, position], 1)  # the sample is in random order already
        changes.append(float(np.abs(answer(shuffled) - before).max(axis=1).mean()))
    order = np.argsort(changes)[::-1]
    responses = [_response(dataset, position, rows[:_CURVE_ROWS], answer) for position in order[:_MAIN_FIELDS]]
    return [(dataset.inputs[position], changes[position]) for position in order], responses


def _response(dataset: Dataset, position: int, rows: Floats, answer: Callable[[Floats], Floats]) -> Response:
    field, column = dataset.inputs[position], dataset.values[:, position]
    if field.type in ("category", "flag"):
        codes, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        grid = np.sort(codes[np.argsort(-counts)[:_CURVE_LEVELS]])
    else:
        low, high = np.nanquantile(column, (0.02, 0.98))
        if low == high and field.range:
            low, high = field.range
        grid = np.linspace(low, high, _CURVE_POINTS)
        grid = np.floor(grid) if field.type == "date" else grid
    varied = np.tile(rows, (len(grid), 1))
    varied[:, position] = np.repeat(grid, len(rows))
    return Response(field, grid, answer(varied).reshape(len(grid), len(rows), -1).mean(axis=1))
