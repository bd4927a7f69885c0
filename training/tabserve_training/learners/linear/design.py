"""The features that the linear model reads, and its export as one broken line for each number."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from scipy import sparse

from tabserve.common.arrays import Floats, Tensors
from tabserve.learners.one_hot import OneHot
from tabserve.learners.pieces import Pieces
from tabserve_training.learners.pieces import knots, reach, some_rows
from tabserve_training.samples.sample import Sample

_PIECES = 6
_MOST_RAMPS = 128  # in all columns together


@dataclass(frozen=True)
class Curve:
    """A feature that rises with one column, along straight pieces."""

    column: int
    knots: Floats
    heights: Floats

    def __call__(self, values: Floats) -> Floats:
        return np.interp(values, self.knots, self.heights)

    def centred(self, values: Floats) -> Curve:
        return Curve(self.column, self.knots, self.heights - self(values).mean())

    def standardised(self, values: Floats) -> Curve:
        return Curve(self.column, self.knots, self.centred(values).heights / (self(values).std() or 1.0))


class Design:
    """The features of a sample: a constant, the curves of each number, and a mark for each level of each category."""

    def __init__(self, sample: Sample) -> None:
        self._one_hot = OneHot.of(sample.layout)
        few = some_rows(sample.columns)
        self.curves: list[Curve] = []
        ramps = min(_PIECES, _MOST_RAMPS // max(len(sample.directions), 1))
        for position, column in enumerate(sample.layout):
            values = few[:, position]
            if column.levels or np.ptp(values) == 0:
                continue
            self.curves += _trends(position, values)
            if position in sample.directions:
                self.curves += _ramps(position, values, ramps)
        self.size = 1 + len(self.curves) + len(self._one_hot)

    def __call__(self, columns: Floats) -> Any:
        """From `[rows, columns]` to a sparse `[rows, features]`."""
        dense = 1 + len(self.curves)
        values = np.ones((len(columns), dense + len(self._one_hot.firsts)))
        for position, curve in enumerate(self.curves, start=1):
            values[:, position] = curve(columns[:, curve.column])
        features = np.empty(values.shape, dtype=np.int32)
        features[:, :dense] = np.arange(dense)
        features[:, dense:] = dense + self._one_hot.positions(columns)
        starts = np.arange(len(columns) + 1) * values.shape[1]
        starts = starts.astype(sparse.get_index_dtype(maxval=values.size))  # or SciPy would widen `features` to match
        return sparse.csr_array((values.ravel(), features.ravel(), starts), shape=(len(columns), self.size))

    def export(self, coefficients: Floats) -> Tensors:
        """`coefficients` is `[features, scores]`."""
        bias = coefficients[0].copy()
        sources = []
        pieces = []
        kernel = []
        for column, places in groupby(range(len(self.curves)), lambda place: self.curves[place].column):
            own = np.array(list(places))
            joints = np.unique(np.concatenate([self.curves[place].knots for place in own]))
            heights = np.column_stack([self.curves[place](joints) for place in own])
            bias += heights[0] @ coefficients[1 + own]
            rises = np.diff(heights, axis=0) @ coefficients[1 + own]
            for (low, high), rise in zip(pairwise(joints), rises, strict=True):
                if rise.any():
                    sources.append(column)
                    pieces.append((low, high, low, 1 / (high - low)))
                    kernel.append(rise)
        parts = np.reshape(pieces, (-1, len(Pieces.PARTS))).T
        tensors = {f"pieces.{name}": part for name, part in zip(Pieces.PARTS, parts, strict=True)}
        return tensors | {
            "pieces.source": np.array(sources, dtype=np.int32),
            "pieces.kernel": np.reshape(kernel, (-1, len(bias))),
            "categories.source": self._one_hot.source[self._one_hot.firsts].astype(np.int32),
            "categories.first": self._one_hot.firsts.astype(np.int32),
            "categories.effects": coefficients[1 + len(self.curves) :],
            "bias": bias,
        }


def _trends(column: int, values: Floats) -> list[Curve]:
    """A straight line, which keeps a trend beyond the data, and the number's rank, which no outlier can move."""
    ends = np.array(reach(values))
    curves = [Curve(column, ends, ends)]
    quantiles = knots(values, _PIECES)
    if len(quantiles) > 2:
        ordered = np.sort(values.astype(np.float32))
        ranks = ordered.searchsorted(quantiles, "left") + ordered.searchsorted(quantiles, "right")
        curves.append(Curve(column, quantiles, ranks / 2))
    return [curve.standardised(values) for curve in curves]


def _ramps(column: int, values: Floats, count: int) -> list[Curve]:
    """A rise of 1 between each two quantiles, so that it is shrunk as a category's level is.

    Two trends that may only add to each other cannot bend far, and these give a monotone field its shape back.
    """
    quantiles = knots(values, count)
    if len(quantiles) < 3:
        return []
    return [Curve(column, np.array(ends), np.array([0.0, 1.0])).centred(values) for ends in pairwise(quantiles)]
