"""The training distribution in a few bins, and how far live traffic has moved from it."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.frozen import Frozen

MIN_ROWS = 200
THRESHOLD = 0.2


class Distribution(Frozen):
    """Bin `i` holds values above edge `i - 1` up to edge `i`; the last bin holds the gaps."""

    edges: tuple[float, ...]
    labels: tuple[str, ...]
    counts: tuple[int, ...]

    def bin_of(self, value: float) -> int:
        return bisect_left(self.edges, value) if value == value else len(self.edges) + 1


class Binner:
    """Counts several columns at once, each in its own bins."""

    def __init__(self, edges: Sequence[Sequence[float]]) -> None:
        # NaN sorts after infinity, so one sort counts the gaps too.
        self._ends = [np.array([*own, math.inf, math.nan]) for own in edges]
        self._later_starts = np.cumsum([len(ends) for ends in self._ends])[:-1]

    def count(self, columns: Floats) -> Indices:
        """All the columns' counts, end to end. Sorts `columns`, which has one row a column, in place."""
        columns.sort()
        counts = np.concatenate(
            [own.searchsorted(ends, "right") for own, ends in zip(columns, self._ends, strict=True)]
        )
        counts[1:] -= counts[:-1]
        counts[self._later_starts] += columns.shape[1]
        return counts


def count_bins(edges: Sequence[float], values: Floats) -> list[int]:
    return list(Binner([edges]).count(np.array([values])).tolist())


def compare(training: Distribution, live: Sequence[int]) -> dict[str, Any]:
    """The population stability index, less what sampling noise alone would give."""
    expected, seen = np.array(training.counts, dtype=float), np.array(live, dtype=float)
    bins = [
        {"label": label, "training": before / expected.sum(), "live": now / max(seen.sum(), 1)}
        for label, before, now in zip(training.labels, expected, seen, strict=True)
        if before or now
    ]
    if seen.sum() < MIN_ROWS:
        return {"status": "too few rows", "psi": None, "bins": bins}
    used = (expected + seen) > 0
    p, q = ((counts[used] + 0.5) / (counts[used] + 0.5).sum() for counts in (expected, seen))
    noise = (used.sum() - 1) * (1 / expected.sum() + 1 / seen.sum())
    psi = max(0.0, float(((q - p) * np.log(q / p)).sum() - noise))
    return {"status": "drift" if psi > THRESHOLD else "stable", "psi": psi, "bins": bins}
