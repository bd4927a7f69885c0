"""The features that a network reads, fitted to the encoded training rows."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.model.encoding import column_levels
from tabserve_training.learners.pieces import knots, reach, some_rows
from tabserve_training.samples.sample import Sample
from tabserve_training.spec.recipes import Recipe

_MOST_BINS = 1024  # in all columns together, which bounds the first layer of a wide table
_MOST_MONOTONE_PIECES = 16
_TAIL_SHARE = 0.001
_BIN_DAMPING = 0.5  # finer bins get smaller inputs, so that they do not drown out the plain value


class Piece(NamedTuple):
    """See `tabserve.learners.pieces.Pieces`."""

    low: float
    high: float
    center: float
    scale: float


@dataclass(frozen=True)
class Basis:
    numbers: Indices
    onehot_source: Indices
    onehot_level: Indices
    seen: Mask
    """Which of the numbers and one-hot features vary in the training rows."""
    pieces: dict[str, dict[int, list[Piece]]]
    """For `bins`, `trend` and `monotone`: the pieces of each column."""


def fit_basis(sample: Sample, recipe: Recipe) -> Basis:
    columns = sample.columns
    numbers = []
    onehot = []
    seen_levels: list[bool] = []
    for column, levels in enumerate(column_levels(sample.inputs)):
        if levels:
            onehot += [(column, level) for level in range(levels)]
            counts = np.bincount(columns[:, column].astype(int), minlength=levels)
            seen_levels.extend(counts > 0)
        elif column not in sample.directions:
            numbers.append(column)
    source, level = np.array(onehot, dtype=int).reshape(-1, 2).T
    varies = np.ptp(columns, axis=0) > 0
    seen = np.array([*varies[numbers], *seen_levels], dtype=bool)
    return Basis(np.array(numbers, dtype=int), source, level, seen, _pieces(sample, numbers, recipe))


def _pieces(sample: Sample, numbers: list[int], recipe: Recipe) -> dict[str, dict[int, list[Piece]]]:
    few = some_rows(sample.columns)
    bin_count = min(recipe.bins, _MOST_BINS // max(len(numbers), 1))
    bins = {column: _bins(few[:, column], bin_count) for column in numbers}
    trend = {column: _trend(few[:, column]) for column in numbers if recipe.linear_path}

    monotone_count = min(max(recipe.bins, 2), _MOST_MONOTONE_PIECES)
    monotone = {}
    for column, direction in sample.directions.items():
        monotone[column] = _monotone(sample.columns[:, column], monotone_count, direction)
    return {"bins": bins, "trend": trend, "monotone": monotone}


def _piece(values: Floats, low: float, high: float, scale: float) -> Piece:
    center = float(values.clip(low, high).mean())
    return Piece(low, high, center, scale)


def _bins(values: Floats, count: int) -> list[Piece]:
    """Pieces between quantiles, which all rise by the same height.

    They stop short of a thin tail, along which the last one would carry a slope that its other rows had set.
    """
    ordered = np.sort(values)
    tail = int(_TAIL_SHARE * len(values))
    ends = knots(values.clip(ordered[tail], ordered[-1 - tail]), count)
    if len(ends) < 3:
        return []
    height = (len(ends) - 1) ** -_BIN_DAMPING
    return [_piece(values, low, high, height / (high - low)) for low, high in pairwise(ends)]


def _trend(values: Floats) -> list[Piece]:
    low, high = reach(values)
    spread = values.clip(low, high).std()
    return [_piece(values, low, high, 1 / spread)] if spread else []


def _monotone(values: Floats, count: int, direction: int) -> list[Piece]:
    """The trend, cut at quantiles."""
    low, high = reach(values)
    spread = values.clip(low, high).std()
    if not spread:
        return []
    inner = knots(values, count)[1:-1]
    inner = inner[(low < inner) & (inner < high)]
    bounds = pairwise([low, *inner, high])
    return [_piece(values, start, end, direction / spread) for start, end in bounds]
