"""From fitted scores to the printed cells, which are the model: calibrated, rounded, and still monotone."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.learners.rating import Points, Table, Tariff, Unit
from tabserve_training.additive.terms import Side, Step
from tabserve_training.learners.rating.drafts import Draft, DraftTable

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
    cells = [_rounded(table, printing) for table in draft.tables]
    for table, own in zip(draft.tables, cells, strict=True):
        if len(table.sides) == 1 and table.inputs[0].variable.steps:
            _keep_directions(table, own, list(zip(draft.tables, cells, strict=True)), printing)

    # The base takes up what rounding did to the total.
    base = printing.origin + gain * draft.base
    tables = []
    for table, own in zip(draft.tables, cells, strict=True):
        base += float((table.shares * (gain * table.effects - printing.term(own))).sum())
        if np.ptp(own) or table.is_stated:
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
        quotes_cells=True,
    )


def _rounded(table: DraftTable, printing: Printing) -> Floats:
    cells = np.vectorize(printing.cell)(printing.step * table.effects)
    low, high = np.sort(printing.step * table.limits, axis=0)
    for place in np.ndindex(cells.shape):
        term = printing.term(cells[place])
        if nudge := int(term < low[place] - _NOISE) - int(term > high[place] + _NOISE):
            cells[place] = printing.cell(float(term), nudge)
    return np.where(np.isnan(table.fixed), cells, table.fixed)


def _keep_directions(
    table: DraftTable, cells: Floats, every: list[tuple[DraftTable, Floats]], printing: Printing
) -> None:
    """Merging and rounding may turn a step the wrong way. From the base outward, its end moves until it does not."""
    (side,) = table.sides
    sign = 1 if printing.step > 0 else -1
    steps = [replace(step, direction=sign * step.direction) for step in _outward_steps(table)]
    crossed = [
        _Crossed(other_side, np.moveaxis(own, axis, 0), np.moveaxis(np.isnan(other.fixed), axis, 0))
        for other, own in every
        for axis, other_side in enumerate(other.sides)
        if len(other.sides) == 2 and other_side.variable == side.variable
    ]
    least_rises = [each.side.rises(printing.term(each.cells), steps).min(axis=1) for each in crossed]
    shortfalls = -np.sum([np.zeros(len(steps)), *least_rises], axis=0)

    moves = list(zip(steps, shortfalls.clip(0), strict=True))
    has_fixed = not np.isnan(table.fixed).all()
    if has_fixed:  # where the end is fixed, the start gives way
        moves += [(step.backward(), least) for step, least in reversed(moves)]
    for step, least in moves:
        settled, row = side.groups[[step.start, step.end]]
        if row != settled and (row,) != table.base and np.isnan(table.fixed[row]):
            cells[row] = _reaching(cells[row], cells[settled], least, step.direction, printing)

    if has_fixed and crossed:  # and where both are, a two-way table does
        deficits = shortfalls - side.rises(printing.term(cells), steps)
        for step, deficit, rise in zip(steps, deficits, least_rises[0], strict=True):
            crossed[0].make_up(step, rise + deficit, printing)


class _Crossed(NamedTuple):
    """A two-way table, with one variable's rows as its first axis."""

    side: Side
    cells: Floats
    is_free: Mask

    def make_up(self, step: Step, least: float, printing: Printing) -> None:
        """In place, so that the step rises by at least so much in every column."""
        settled, row = self.side.groups[[step.start, step.end]]
        for column in np.flatnonzero(self.is_free[row] & (row != settled)):
            end, start = self.cells[[row, settled], column]
            self.cells[row, column] = _reaching(end, start, least, step.direction, printing)


def _reaching(end: float, start: float, least: float, direction: int, printing: Printing) -> float:
    """The printed cell nearest to `end` that is at least so far from `start`, in this direction."""
    needed = float(printing.term(start)) + direction * least
    for nudge in (0, direction):
        if direction * (printing.term(end) - needed) < -_NOISE:
            end = printing.cell(needed, nudge)
    return end


def _outward_steps(table: DraftTable) -> list[Step]:
    """Turned and ordered so that each starts from the base, or from where an earlier one ended."""
    (side,) = table.sides
    variable = table.inputs[0].variable
    gap = variable.gap_step if variable.gap_step in variable.steps else None
    band_steps = variable.band_steps(variable.direction)
    base_bin = int(np.flatnonzero(side.groups == table.base[0])[0])
    first, last = [], [gap] if gap else []
    if gap and base_bin == gap.end:
        base_bin, first, last = gap.start, [gap.backward()], []
    upward = band_steps[base_bin:]
    downward = [step.backward() for step in reversed(band_steps[:base_bin])]
    return [*first, *upward, *downward, *last]


def _without_equal_bands(table: DraftTable, cells: Floats, errors: Floats) -> Table:
    """Neighbours that print alike become one band, unless their edge is given."""
    sides = []
    is_fixed = ~np.isnan(table.fixed)
    for axis, (side, each) in enumerate(zip(table.sides, table.inputs, strict=True)):
        bands = len(np.unique(side.groups[: each.variable.ordered]))
        by_row = np.moveaxis(np.stack([cells, is_fixed], axis=-1), axis, 0).reshape(side.size, -1)
        is_new = np.ones(side.size, dtype=bool)
        is_new[1:bands] = np.diff(by_row[:bands], axis=0).any(axis=1)
        if len(table.sides) == 1:
            held = side.groups[[bins[0] for bins in each.variable.held]]
            is_new[held] = is_new[held[held + 1 < side.size] + 1] = True
        sides.append(Side(side.variable, (np.cumsum(is_new) - 1)[side.groups]))
        cells, is_fixed = cells.compress(is_new, axis), is_fixed.compress(is_new, axis)
        errors = np.minimum.reduceat(errors, np.flatnonzero(is_new), axis)
    short_errors = np.vectorize(lambda error: float(f"{error:.2g}"))(errors)
    shown = replace(table, sides=tuple(sides)).table(cells, short_errors)
    return shown.model_copy(update={"fixed": tuple(np.flatnonzero(is_fixed).tolist()), "is_stated": table.is_stated})
