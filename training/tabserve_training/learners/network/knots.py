"""Where the pieces of a number begin and end."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats

_ENOUGH_ROWS = 20_000


def some_rows(columns: Floats) -> Floats:
    """Evenly spaced, and enough to place knots by."""
    return columns[:: len(columns) // _ENOUGH_ROWS + 1]


def knots(values: Floats, pieces: int) -> Floats:
    """Rising quantiles of `values`, distinct even in single precision: at most one more than `pieces`."""
    distinct = np.unique(values.astype(np.float32))
    if len(distinct) > pieces + 1:
        quantiles = np.quantile(values, np.linspace(0, 1, pieces + 1))
        distinct = np.unique(quantiles.astype(np.float32))
    return distinct.astype(np.float64)


def reach(values: Floats) -> tuple[float, float]:
    """How far a straight line is followed: the bulk of the data, widened by its own width each way."""
    low, high = np.quantile(values, (0.01, 0.99))
    if low == high:
        low, high = values.min(), values.max()
    return 2 * low - high, 2 * high - low
