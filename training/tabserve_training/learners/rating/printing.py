"""From fitted scores to the printed cells, which are the model: calibrated, rounded, and still monotone."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.learners.rating import Points, Table, Tariff, Unit
from tabserve_training.learners.rating.drafts import Draft, DraftTable
from tabserve_training.learners.rating.terms import Side

_FACTOR_DECIMALS = 3
_BASE_DIGITS = 6
_NOISE = 1e-12


@dataclass(frozen=True)
class Printing:
    """How the printed total follows from a score: `origin + step * score`, or a factor's log does."""

    unit: Unit
    origin: float
    step: float
    decimals: int = _FACTOR_DECIMALS
    points: Points | None = None

    def cell(self, term: float, nudge: int = 0) -> float:
        """The nearest printed cell, or one that many last digits away."""
        value, decimals = term, self.decimals
        if self.unit == "factor":
            value = math.exp(term)
            decimals = max(decimals, 2 - math.floor(math.log10(value)))
        return round(round(value, decimals) + nudge * 10.0**-decimals, decimals) + 0.0

    def term(self, cells: Floats | float) -> Floats:
        return np.log(cells) if self.unit == "factor" else np.asarray(cells)


def printed(draft: Draft, printing: Printing) -> Tariff:
    gain = printing.step
    cells = [np.vectorize(printing.cell)(gain * table.effects) for table in draft.tables]
    for table, own in zip(draft.tables, cells, strict=True):
        if len(table.sides) == 1 and table.inputs[0].variable.direction:
            _keep_direction(table, own, list(zip(draft.tables, cells, strict=True)), printing)

    # The base takes up what rounding did to the total.
    base = printing.origin + gain * draft.base
    tables = []
    for table, own in zip(draft.tables, cells, strict=True):
        base += float((table.shares * (gain * table.effects - printing.term(own))).sum())
        if np.ptp(own):
            tables.append(_without_equal_bands(table, own, abs(gain) * table.errors))
    base = float(f"{math.exp(base):.{_BASE_DIGITS}g}") if printing.unit == "factor" else printing.cell(base)
    return Tariff(
        unit=printing.unit,
        base=base,
        tables=tuple(tables),
        origin=printing.origin,
        step=printing.step,
        points=printing.points,
        is_printed=True,
    )


def _keep_direction(
    table: DraftTable, cells: Floats, every: list[tuple[DraftTable, Floats]], printing: Printing
) -> None:
    """Rounding may turn a level step the wrong way. From the base outward, each such band moves until it does not."""
    (side,) = table.sides
    variable = table.inputs[0].variable
    sign = variable.direction * (1 if printing.step > 0 else -1)
    rows = side.groups[: variable.ordered]
    shortfalls = np.zeros(len(rows) - 1)
    for other, own in every:
        for axis, other_side in enumerate(other.sides):
            if len(other.sides) == 2 and other_side.variable == side.variable:
                by_bin = np.moveaxis(printing.term(own), axis, 0)[other_side.groups[: len(rows)]]
                shortfalls -= (sign * np.diff(by_bin, axis=0)).min(axis=1)
    least_steps = shortfalls[np.diff(rows) != 0].clip(0)

    start = min(table.base[0], len(least_steps))
    moves = [(row, row + 1, sign) for row in range(start, len(least_steps))]
    moves += [(row, row - 1, -sign) for row in range(start, 0, -1)]
    for settled, row, toward in moves:
        needed = float(printing.term(cells[settled])) + toward * least_steps[min(settled, row)]
        for nudge in (0, toward):
            if toward * (printing.term(cells[row]) - needed) < -_NOISE:
                cells[row] = printing.cell(needed, nudge)


def _without_equal_bands(table: DraftTable, cells: Floats, errors: Floats) -> Table:
    """Neighbours that print alike become one band."""
    sides = []
    for axis, (side, each) in enumerate(zip(table.sides, table.inputs, strict=True)):
        bands = len(np.unique(side.groups[: each.variable.ordered]))
        by_row = np.moveaxis(cells, axis, 0).reshape(side.size, -1)
        is_new = np.ones(side.size, dtype=bool)
        is_new[1:bands] = np.diff(by_row[:bands], axis=0).any(axis=1)
        sides.append(Side(side.variable, (np.cumsum(is_new) - 1)[side.groups]))
        cells = cells.compress(is_new, axis)
        errors = np.minimum.reduceat(errors, np.flatnonzero(is_new), axis)
    short_errors = np.vectorize(lambda error: float(f"{error:.2g}"))(errors)
    return replace(table, sides=tuple(sides)).table(cells, short_errors)
