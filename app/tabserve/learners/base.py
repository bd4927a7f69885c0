"""What every learner provides."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from tabserve.common.arrays import Floats, Indices, Tensors
from tabserve.learners.attribution import Attribution

BLOCK_ROWS = 8192
"""For work on one column at a time. With under half as many, NumPy copies what it broadcasts, at twice the cost."""
MANY_ROWS = 1000
"""Enough to pay for several calls for each column."""


class Learner(Protocol):
    cost: int
    """About how many multiply-adds one row takes, from which the server judges what may hold up its loop."""

    def __init__(self, settings: Mapping[str, Any], tensors: Tensors) -> None:
        """Raises `KeyError`, `IndexError` or `ValueError` where the two do not fit together."""

    def __call__(self, columns: Floats) -> Floats:
        """From encoded columns `[rows, columns]` to a new array of the family's scores, `[rows, scores]`.

        Only a learner that estimates the family's error score has that last score.
        """

    def attribution(self, reference: Floats) -> Attribution:
        """Prepares to measure each column's effect against encoded columns `[points, columns]`."""


def in_blocks(forward: Callable[[Any], Floats], columns: Floats | Indices, size: int) -> Floats:
    """`forward(columns)`, a few rows at a time, so that its intermediate arrays stay in the processor's cache."""
    if len(columns) <= size:
        return forward(columns)
    size = math.ceil(len(columns) / math.ceil(len(columns) / size))  # a short last block would be slow
    starts = range(0, len(columns), size)
    return np.concatenate([forward(columns[start : start + size]) for start in starts])


def runs(source: Indices) -> list[tuple[int, slice]]:
    """Each stretch of `source` that names one column."""
    edges = np.flatnonzero(np.diff(source, prepend=-1, append=-1))
    return [(source[start], slice(start, end)) for start, end in pairwise(edges)]
