"""The features that a network reads, fitted to the encoded training rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tabserve.common.arrays import Floats, Indices
from tabserve.fields.field import Field
from tabserve.model.encoding import column_levels
from tabserve_training.learners.pieces import knots, reach
from tabserve_training.spec.recipes import Recipe

_MOST_BINS = 1024  # in all columns together, which bounds the first layer of a wide table
_MOST_MONOTONE_PIECES = 16
_SAMPLE_ROWS = 20_000
_BIN_DAMPING = 0.5  # finer bins get smaller inputs, so that they do not drown out the plain value

Piece = tuple[float, float, float, float]
"""Its low and high knots, centre and scale: see `tabserve.learners.network.Pieces`."""


@dataclass(frozen=True)
class Basis:
    numbers: Indices
    onehot_source: Indices
    onehot_level: Indices
    seen: NDArray[np.bool_]
    """Which of the numbers and one-hot features vary in the training rows."""
    pieces: dict[str, dict[int, list[Piece]]]
    """For `bins`, `trend` and `monotone`: the pieces of each column."""


def fit_basis(fields: Sequence[Field], columns: Floats, recipe: Recipe) -> Basis:
    levels = column_levels(fields)
    directions = {i: f.monotone for i, f in enumerate(fields) if f.monotone and recipe.keep_monotone}
    numbers = [i for i, count in enumerate(levels) if not count and i not in directions]
    onehot = np.array([(i, level) for i, count in enumerate(levels) for level in range(count)], dtype=int).reshape(
        -1, 2
    )
    present = {i: np.bincount(columns[:, i].astype(int), minlength=count) for i, count in enumerate(levels) if count}
    seen = [np.ptp(columns[:, i]) > 0 for i in numbers] + [present[i][level] > 0 for i, level in onehot]

    sample = columns[:: len(columns) // _SAMPLE_ROWS + 1]
    bins = min(recipe.bins, _MOST_BINS // max(len(numbers), 1))
    monotone_pieces = min(max(recipe.bins, 2), _MOST_MONOTONE_PIECES)
    pieces = {
        "bins": {i: _bins(sample[:, i], bins) for i in numbers},
        "trend": {i: _trend(sample[:, i]) for i in numbers if recipe.linear_path},
        "monotone": {
            i: _monotone(columns[:, i], monotone_pieces, 1 if direction == "increasing" else -1)
            for i, direction in directions.items()
        },
    }
    return Basis(np.array(numbers, dtype=int), onehot[:, 0], onehot[:, 1], np.array(seen, dtype=bool), pieces)


def _piece(column: Floats, low: float, high: float, scale: float) -> Piece:
    return low, high, float(np.clip(column, low, high).mean()), scale


def _bins(column: Floats, count: int) -> list[Piece]:
    ends = knots(column, count)
    if len(ends) < 3:
        return []
    height = (len(ends) - 1) ** -_BIN_DAMPING
    return [_piece(column, low, high, height / (high - low)) for low, high in pairwise(ends)]


def _trend(column: Floats) -> list[Piece]:
    low, high = reach(column)
    spread = np.clip(column, low, high).std()
    return [_piece(column, low, high, 1 / spread)] if spread else []


def _monotone(column: Floats, count: int, sign: int) -> list[Piece]:
    low, high = reach(column)
    spread = np.clip(column, low, high).std()
    ends = [low, *(knot for knot in knots(column, count)[1:-1] if low < knot < high), high]
    return [_piece(column, a, b, sign / spread) for a, b in pairwise(ends)] if spread else []
