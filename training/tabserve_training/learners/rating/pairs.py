"""Finding the two-way tables, and where to cut them, in what the model so far leaves unexplained."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve_training.learners.rating.solver import cross_totals
from tabserve_training.learners.rating.terms import Side, Variable

_CELL_PRECISION = 0.5  # keeps a thin cell from counting as much as a thick one of the rest
_PLACE_COST = 1.0  # of a cut, in units of chi-square, times the log of the places that it was chosen from
_LEVEL_COST = 1.0  # of lining levels up by their residuals, for each level
_CUT_COST = 1.0
_CELL_COST = 0.5
_SKEW = 0.33  # a few rare outcomes in a thin cell are less surprising than their square suggests
_REFINING = 0.35  # the share of a cut's cost in a table that is chosen
_MOST_CUTS = 8


@dataclass(frozen=True)
class Pair:
    sides: tuple[Side, Side]
    gain: float
    """In units of chi-square, after the cost of its cuts and cells."""

    @property
    def size(self) -> int:
        return self.sides[0].size * self.sides[1].size


def best_cuts(positions: tuple[int, int], variables: list[Variable], slopes: Floats, curvatures: Floats) -> Pair:
    """`slopes` and `curvatures` are the rows', already divided by the dispersion."""
    first, second = both = [variables[position] for position in positions]
    sizes = first.size, second.size
    totals = np.array([cross_totals(first.bins, second.bins, sizes, each) for each in (slopes, curvatures)])
    orders = _orders(both, totals)
    totals = totals[:, orders[0]][:, :, orders[1]]
    running = np.zeros((2, sizes[0] + 1, sizes[1] + 1))
    running[:, 1:, 1:] = totals.cumsum(axis=1).cumsum(axis=2)

    # A gap or a code always has a row of its own.
    cuts = [{0, *range(variable.ordered or variable.size, variable.size + 1)} for variable in both]
    given = [len(own) for own in cuts]
    cut_costs = [_CUT_COST + _PLACE_COST * np.log(size - 1) for size in sizes]
    for own, cut in zip(cuts, _best_corner(running), strict=True):
        own.add(cut)
    _add_cuts(running, cuts, cut_costs)

    corners = running[:, sorted(cuts[0])][:, :, sorted(cuts[1])]
    cells = np.diff(np.diff(corners, axis=1), axis=2)
    gain = float(_worth(cells).sum())
    for side, variable in enumerate(both):
        added = len(cuts[side]) - given[side]
        gain -= cut_costs[side] * added
        if not variable.ordered:
            gain -= _LEVEL_COST * max(int(np.count_nonzero(totals[1].sum(axis=1 - side))) - 2, 0)

    # Once a table has earned its place, a doubtful cut costs little, since the fit smooths over it.
    _add_cuts(running, cuts, [_REFINING * cost for cost in cut_costs])
    sides = []
    for position, order, own in zip(positions, orders, cuts, strict=True):
        sides.append(Side(position, np.searchsorted(sorted(own), np.argsort(order), side="right") - 1))
    return Pair((sides[0], sides[1]), gain)


def _add_cuts(running: Floats, cuts: list[set[int]], costs: list[float]) -> None:
    """Adds to either side, the best first, for as long as one gains more than it costs."""
    while True:
        options = [_best_cut(running, cuts[0], cuts[1]), _best_cut(running.transpose(0, 2, 1), cuts[1], cuts[0])]
        side = int(options[1][0] - costs[1] > options[0][0] - costs[0])
        gain, cut = options[side]
        if gain <= costs[side]:
            return
        cuts[side].add(cut)


def _worth(totals: Floats) -> Floats:
    """What each cell explains, less what noise alone would. `totals` is `[2, ...]`: slopes, then curvatures."""
    slopes, curvatures = totals
    worth: Floats = (slopes**2 - _CELL_COST * curvatures) / (curvatures + _SKEW * np.abs(slopes) + _CELL_PRECISION)
    return worth


def _orders(both: list[Variable], totals: Floats) -> list[Indices]:
    """Unordered levels are lined up by the strongest pattern in the residuals, so that like ones are neighbours."""
    orders: list[Indices] = [np.arange(variable.size) for variable in both]
    for side, variable in enumerate(both):
        if variable.ordered or variable.size <= 2:
            continue
        slopes, curvatures = totals.transpose(0, 2, 1) if side else totals
        if both[1 - side].ordered:
            slopes, curvatures = slopes.cumsum(axis=1), curvatures.cumsum(axis=1)
        across = curvatures.sum(axis=0)
        if both[1 - side].ordered:
            across = across * (1 - across / across[-1])
        own = np.sqrt(totals[1].sum(axis=1 - side) + 4 * _CELL_PRECISION)
        standardised = slopes / own[:, None] / np.sqrt(across + _CELL_PRECISION)
        pattern = np.linalg.svd(standardised, full_matrices=False)[0][:, 0]
        orders[side] = np.argsort(pattern / own, kind="stable")
    return orders


def _best_corner(running: Floats) -> tuple[int, int]:
    """The one cut on each side whose four quarters explain most."""
    inner = running[:, 1:-1, 1:-1]
    upper = running[:, 1:-1, -1:] - inner
    left = running[:, -1:, 1:-1] - inner
    rest = running[:, -1:, -1:] - inner - upper - left
    worth = _worth(inner) + _worth(upper) + _worth(left) + _worth(rest)
    row, column = np.unravel_index(worth.argmax(), worth.shape)
    return int(row) + 1, int(column) + 1


def _best_cut(running: Floats, own: set[int], other: set[int]) -> tuple[float, int]:
    """The gain of the best further cut along the first side, and its place."""
    ends = np.array(sorted(own))
    free = np.delete(np.arange(running.shape[1]), ends)
    if not len(free) or len(ends) > _MOST_CUTS:
        return 0.0, 0
    strips = np.diff(running[:, :, sorted(other)], axis=2)
    after = np.searchsorted(ends, free)
    start, middle, end = strips[:, ends[after - 1]], strips[:, free], strips[:, ends[after]]
    gains = (_worth(middle - start) + _worth(end - middle) - _worth(end - start)).sum(axis=1)
    return float(gains.max()), int(free[gains.argmax()])
