"""The training distribution in a few bins, and how far live traffic has moved from it."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from operator import sub
from typing import Any

import numpy as np

from tabserve.model.fields import Floats, Indices, Record

MIN_ROWS = 200
THRESHOLD = 0.2


class Distribution(Record):
    """Bin `i` holds values above edge `i - 1` up to edge `i`; the last bin holds the gaps."""

    edges: tuple[float, ...]
    labels: tuple[str, ...]
    counts: tuple[int, ...]

    def bin_of(self, value: float) -> int:
        return bisect_left(self.edges, value) if value == value else len(self.edges) + 1


def count_bins(edges: Sequence[float], values: Floats | Indices) -> list[int]:
    # NaN sorts after infinity, so one sort counts the gaps too.
    ends = [0, *np.sort(values).searchsorted((*edges, math.inf), side="right").tolist(), len(values)]
    return list(map(sub, ends[1:], ends))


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
