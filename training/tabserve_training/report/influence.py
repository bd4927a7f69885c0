"""Which fields move the answer, and how."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.model.model import Model
from tabserve_training.data.dataset import Dataset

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


def influence(dataset: Dataset, model: Model, sample: Floats) -> tuple[list[tuple[Field, float]], list[Response]]:
    """Fields by the mean change in the answer when they are shuffled, and the main ones' response curves."""

    def answer(rows: Floats) -> Floats:
        expected = model.family.expected(model.score(Rows(rows)).columns)
        return expected.reshape(len(rows), -1)

    rows = sample[: max(100, min(2000, _IMPORTANCE_CELLS // len(dataset.inputs)))]
    before, changes = answer(rows), []
    for position in range(len(dataset.inputs)):
        shuffled = rows.copy()
        shuffled[:, position] = np.roll(rows[:, position], 1)  # the sample is in random order already
        changes.append(float(np.abs(answer(shuffled) - before).max(axis=1).mean()))
    order = np.argsort(changes)[::-1]
    shown = list(model.family.shown)
    responses = [
        _response(dataset, position, rows[:_CURVE_ROWS], lambda varied: answer(varied)[:, shown])
        for position in order[:_MAIN_FIELDS]
    ]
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
