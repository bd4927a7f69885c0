"""The round numbers at which a band may begin."""

from __future__ import annotations

import math
from decimal import Decimal

import numpy as np

from tabserve.common.arrays import Floats

_MOST_BANDS = 40
_ALL_BANDS = 600  # a wide table gets fewer for each field
_SLIVER = 0.005


def bands_for_each(numbers: int) -> int:
    return int(np.clip(_ALL_BANDS // max(numbers, 1), 4, _MOST_BANDS))


def candidate_edges(values: Floats, weights: Floats, bands: int, thin_share: float = 0.0) -> Floats:
    """Rising edges that cut `values` into about `bands` of equal weight, with finer ones in the tails.

    No band has less than `thin_share` of the weight, and none is a sliver.
    """
    distinct, positions = np.unique(values, return_inverse=True)
    shares = np.bincount(positions, weights) / weights.sum()
    least = max(thin_share, _SLIVER)
    # A value that most rows share takes one band, and leaves the others to the rest.
    spread = shares
    for _ in range(10):
        spread = np.minimum(spread / spread.sum(), 1 / bands)
    below = np.cumsum(spread)[:-1] / spread.sum()
    if not len(below):
        return np.zeros(0)

    tails = np.array([0.5, 0.25][: bands // 8]) / bands
    wanted = np.sort(np.concatenate([tails, np.arange(1, bands) / bands, 1 - tails]))
    room = np.diff(wanted, prepend=0, append=1) / 2
    edges = set()
    for share, before, after in zip(wanted, room[:-1], room[1:], strict=True):
        nearest = int(np.abs(below - share).argmin())
        first = min(int(np.searchsorted(below, share - before)), nearest)
        last = max(int(np.searchsorted(below, share + after)) - 1, nearest)
        edges.add(roundest(distinct[first], distinct[last + 1]))

    kept, start = [], 0.0
    ends = np.append(0, np.cumsum(shares))
    for edge in sorted(edges):
        end = ends[np.searchsorted(distinct, edge)]
        if min(end - start, 1 - end) >= least:
            kept.append(edge)
            start = end
    return np.array(kept)


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    exponent = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    top = Decimal(repr(float(high)))
    while True:
        for multiple in ("1", "0.5", "0.2"):
            step = Decimal(multiple).scaleb(exponent)
            edge = float(math.floor(top / step) * step)
            if edge > low:
                return edge
        exponent -= 1
