"""Cutting rows into periods of time."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices

PERIODS = 5
FEWEST_ROWS = 10


def periods(times: Floats, rows: Indices, count: int = PERIODS) -> list[Indices]:
    """`rows` in up to `count` periods of about equal size, earliest first. Rows of one time are never parted."""
    own = times[rows]
    starts = np.quantile(own, np.arange(1, count) / count, method="higher")
    numbers = np.searchsorted(np.unique(starts), own, "right")
    found: list[Indices] = []
    for number in np.unique(numbers):
        period = rows[numbers == number]
        is_short_end = number == numbers.max() and len(period) < FEWEST_ROWS
        if found and (len(found[-1]) < FEWEST_ROWS or is_short_end):
            period = np.union1d(found.pop(), period)
        found.append(period)
    return found


def later_splits(times: Floats, y: Floats, share: float = 0.5, count: int = PERIODS) -> list[tuple[Indices, Indices]]:
    """About the latest `share` of the rows in periods, each after all the rows that came before it.

    A row without a time counts as earlier than all. A period with too little before it to learn from is left out.
    """
    dated = times[~np.isnan(times)]
    if len(np.unique(dated)) < 2:
        return []
    start = np.quantile(dated, 1 - share, method="higher")
    later = np.flatnonzero((times >= start) & (times > dated.min()))
    splits: list[tuple[Indices, Indices]] = []
    for period in periods(times, later, count):
        earlier = np.flatnonzero(~(times >= times[period].min()))
        _, repeats = np.unique(y[earlier], return_counts=True)
        varies = len(earlier) - repeats.max() >= 2
        if varies and min(len(earlier) // 2, len(period)) >= FEWEST_ROWS:
            splits.append((earlier, period))
    return splits
