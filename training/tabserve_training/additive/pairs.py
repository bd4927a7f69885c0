"""Finding the two-way tables, and where to cut them, in what the model so far leaves unexplained."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve_training.additive.curvature import cross_totals
from tabserve_training.additive.solver import USUAL_VARIANCE
from tabserve_training.additive.terms import Side, Variable, cells_of

_CELL_PRECISION = 2.0  # keeps a thin cell from counting as much as a thick one of the rest
_MOST_CUTS = 8


@dataclass(frozen=True)
class Pair:
    sides: tuple[Side, Side]
    effects: Floats
    """Of each cell, shrunk, with the rest of the model as it is."""
    gain: float
    """In units of chi-square, after the cost of its cuts and cells."""

    def scores(self, variables: list[Variable]) -> Floats:
        return self.effects[cells_of(self.sides, variables)]


def best_cuts(
    positions: tuple[int, int], variables: list[Variable], slopes: Floats, curvatures: Floats, cut_cost: float = 1.2
) -> Pair:
    """`slopes` and `curvatures` are the rows', already divided by the dispersion.

    A cut must gain `cut_cost` units of chi-square, times the log of the places that it was chosen from.
    """
    both = [variables[position] for position in positions]
    first, second = both
    sizes = first.size, second.size
    totals = np.array([cross_totals(first.bins, second.bins, sizes, each) for each in (slopes, curvatures)])
    orders = [_order(first, second, totals), _order(second, first, _turned(totals))]
    running = _running_totals(totals[:, orders[0]][:, :, orders[1]])

    cuts = [_given_cuts(variable) | {cut} for variable, cut in zip(both, _best_corner(running), strict=True)]
    cut_costs = [cut_cost * np.log(2 * size) for size in sizes]
    _add_cuts(running, cuts, cut_costs)
    cells = _cell_totals(running, cuts)
    cost_of_cuts = sum(cost * (len(own) - 2) for cost, own in zip(cut_costs, cuts, strict=True))
    gain = _worth(cells).sum() - cost_of_cuts
    effects = cells[0] / (cells[1] + 1 / USUAL_VARIANCE)
    rows, columns = map(_side, positions, orders, cuts)
    return Pair((rows, columns), effects.ravel(), float(gain))


def _turned(totals: Floats) -> Floats:
    """With the two sides swapped. Totals are `[2, first side, second side]`: slopes, then curvatures."""
    return totals.transpose(0, 2, 1)


def _running_totals(totals: Floats) -> Floats:
    """At each two cuts, the sum over the bins before both."""
    sums = totals.cumsum(axis=1).cumsum(axis=2)
    return np.pad(sums, [(0, 0), (1, 0), (1, 0)])


def _cell_totals(running: Floats, cuts: list[set[int]]) -> Floats:
    rows, columns = map(sorted, cuts)
    corners = running[:, rows][:, :, columns]
    return np.diff(np.diff(corners, axis=1), axis=2)


def _given_cuts(variable: Variable) -> set[int]:
    """The two ends, and among bands a row of its own for each gap or code."""
    last_band = variable.ordered or variable.size
    return {0, *range(last_band, variable.size + 1)}


def _side(position: int, order: Indices, cuts: set[int]) -> Side:
    places = np.argsort(order)
    return Side(position, np.searchsorted(sorted(cuts), places, side="right") - 1)


def _add_cuts(running: Floats, cuts: list[set[int]], costs: list[float]) -> None:
    """Adds to either side, the best first, for as long as one gains more than it costs."""
    rows, columns = cuts
    while True:
        row_gain, row = _best_cut(running, rows, columns)
        column_gain, column = _best_cut(_turned(running), columns, rows)
        row_gain -= costs[0]
        column_gain -= costs[1]
        if max(row_gain, column_gain) <= 0:
            return
        if column_gain > row_gain:
            columns.add(column)
        else:
            rows.add(row)


def _worth(totals: Floats) -> Floats:
    """What each cell explains, less what noise alone would. `totals` is `[2, ...]`: slopes, then curvatures."""
    slopes, curvatures = totals
    # A few rare outcomes in a thin cell are less surprising than their square suggests.
    noise = curvatures + np.abs(slopes) / 3 + _CELL_PRECISION
    worth: Floats = (slopes**2 - curvatures / 2) / noise
    return worth


def _order(variable: Variable, other: Variable, totals: Floats) -> Indices:
    """Unordered levels are lined up by the strongest pattern in the residuals, so that like ones are neighbours."""
    if variable.ordered or variable.size <= 2:
        return np.arange(variable.size)
    slopes, curvatures = totals
    level_spreads = np.sqrt(curvatures.sum(axis=1) + _CELL_PRECISION)
    variances = curvatures.sum(axis=0)
    if other.ordered:
        # Bands are compared by all that lies below each edge.
        slopes = slopes.cumsum(axis=1)
        below = variances.cumsum()
        variances = below * (1 - below / below[-1])
    standardised = slopes / level_spreads[:, None] / np.sqrt(variances + _CELL_PRECISION)
    pattern = np.linalg.svd(standardised, full_matrices=False).U[:, 0]
    return np.argsort(pattern / level_spreads, kind="stable")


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
    start = strips[:, ends[after - 1]]
    middle = strips[:, free]
    end = strips[:, ends[after]]
    apart = _worth(middle - start) + _worth(end - middle)
    gains = (apart - _worth(end - start)).sum(axis=1)
    return float(gains.max()), int(free[gains.argmax()])
