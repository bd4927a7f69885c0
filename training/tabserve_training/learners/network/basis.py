"""The features that a network reads, fitted to the encoded training rows."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.learners.one_hot import OneHot
from tabserve_training.learners.network.knots import knots, reach, some_rows
from tabserve_training.learners.network.settings import NetworkSettings
from tabserve_training.samples.sample import Sample

_MOST_BINS = 1024  # in all columns together, which bounds the first layer of a wide table
_MOST_MONOTONE_PIECES = 16
_ALL_MONOTONE_PIECES = 112  # each is a unit of every member's head, and the dearest kind to serve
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
    one_hot: OneHot
    seen: Mask
    """Which of the numbers and one-hot features vary in the training rows."""
    pieces: dict[str, dict[int, list[Piece]]]
    """For `bins`, `trend` and `monotone`: the pieces of each column."""


def fit_basis(sample: Sample, settings: NetworkSettings) -> Basis:
    numbers = [position for position, column in enumerate(sample.layout) if not column.levels]
    numbers = [position for position in numbers if position not in sample.directions]
    one_hot = OneHot.of(sample.layout)
    varies = np.ptp(sample.columns, axis=0) > 0
    seen = np.concatenate([varies[numbers], one_hot.seen(sample.columns)])
    return Basis(np.array(numbers, dtype=int), one_hot, seen, _pieces(sample, numbers, settings))


def _pieces(sample: Sample, numbers: list[int], settings: NetworkSettings) -> dict[str, dict[int, list[Piece]]]:
    few = some_rows(sample.columns)
    bin_count = min(settings.bins, _MOST_BINS // max(len(numbers), 1))
    bins = {column: _bins(few[:, column], bin_count) for column in numbers}
    trend = {column: _trend(few[:, column]) for column in numbers if settings.linear_path}

    affordable = _ALL_MONOTONE_PIECES // max(len(sample.directions), 1)
    monotone_count = max(min(settings.bins, _MOST_MONOTONE_PIECES, affordable), 2)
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
