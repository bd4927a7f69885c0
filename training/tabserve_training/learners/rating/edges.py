"""The round numbers at which a band may begin."""

from __future__ import annotations

import math
from decimal import Decimal
from itertools import pairwise

import numpy as np

from tabserve.common.arrays import Floats

_TAIL_SHARES = (0.5, 0.25, 0.1)  # of one band's weight
_SLACK = 0.45  # how far an edge may move to be round, as a share of the way to the next


def candidate_edges(values: Floats, weights: Floats, bands: int) -> Floats:
    """Rising edges that cut `values` into about `bands` of equal weight, with finer ones in the tails."""
    distinct, positions = np.unique(values, return_inverse=True)
    if len(distinct) <= bands:
        return np.array([roundest(low, high) for low, high in pairwise(distinct)])

    shares = np.bincount(positions, weights)
    for _ in range(10):
        # A value that most rows share takes one band, and leaves the others to the rest.
        shares = np.minimum(shares / shares.sum(), 1 / bands)
    below = np.cumsum(shares)[:-1] / shares.sum()

    tails = np.array(_TAIL_SHARES) / bands
    wanted = np.sort(np.concatenate([tails, np.arange(1, bands) / bands, 1 - tails]))
    room = _SLACK * np.diff(wanted, prepend=0, append=1)
    edges = {}
    for share, before, after in zip(wanted, room[:-1], room[1:], strict=True):
        nearest = int(np.abs(below - share).argmin())
        first = min(int(np.searchsorted(below, share - before)), nearest)
        last = max(int(np.searchsorted(below, share + after)) - 1, nearest)
        edge = roundest(distinct[first], distinct[last + 1])
        edges[int(np.searchsorted(distinct, edge))] = edge
    return np.array(sorted(edges.values()))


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
