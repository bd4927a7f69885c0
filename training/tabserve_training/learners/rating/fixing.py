"""Tables whose cells are fixed, or start from an earlier version's: what is known of them becomes an offset."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve_training.additive.terms import Held, Side, Term, cells_of
from tabserve_training.data.statements import StatedCell, StatedTable, Statements
from tabserve_training.learners.rating.stated_bins import StatedInput

_NO_TABLE = StatedTable()


class Fixing:
    def __init__(
        self,
        statements: Statements,
        inputs: Sequence[StatedInput],
        weights: Floats,
        score_of: Callable[[Floats], Floats],
        unit: float,
    ) -> None:
        """`score_of` turns printed cells into the solver's scores, one of which is `unit` of a start's."""
        self._statements = statements
        self._inputs = inputs
        self._variables = [each.variable for each in inputs]
        self._weights = weights
        self._score_of = score_of
        self._unit = unit

    def __call__(self, term: Term) -> Term:
        """A fixed cell moves with the base cell, so the two always differ by what is stated."""
        names = [self._inputs[side.variable].input.name for side in term.sides]
        table = self._table(*names)
        own_fixed = [self._table(name).fixed for name in names] if len(names) == 2 else []
        if not (table.fixed or table.start or any(own_fixed)):
            return term
        term = self._with_cuts(term, [*table.fixed, *(cell for cells in own_fixed for cell in cells)])
        fixed = self._painted(term.sides, table.fixed)
        start = self._start(term, table)
        base = self._base(term, start)

        offsets = np.nan_to_num(start, nan=self._mean(term, start))
        leaders = np.arange(term.size).reshape(term.grid)
        if own_fixed:
            self._tie_rows(leaders, term, table, own_fixed, base)
            self._tie_corners(leaders, fixed, base)
        elif not table.start and not np.isnan(fixed[base]):
            offsets[:] = self._score_of(fixed[base])
        leaders[~np.isnan(fixed) | (not table.is_fitted)] = leaders[base]
        offsets = np.where(np.isnan(fixed), offsets, self._score_of(fixed))

        reach = np.array([-np.inf, np.inf])[:, None] * np.ones(term.size)
        if (change := self._statements.max_change) is not None:
            reach[:, ~np.isnan(start).ravel()] = [[math.log1p(-change)], [math.log1p(change)]]
        held = Held(
            offsets.ravel(), int(np.ravel_multi_index(base, term.grid)), fixed.ravel(), reach, bool(table.start)
        )
        return replace(term, basis=term.basis[leaders.ravel()], held=held)

    def _table(self, *names: str) -> StatedTable:
        tables = self._statements.tables
        return tables.get(names) or tables.get(names[::-1]) or _NO_TABLE

    def _with_cuts(self, term: Term, cells: Sequence[StatedCell]) -> Term:
        """The same table, cut wherever one of these cells ends."""
        sides, sources = [], []
        for side in term.sides:
            stated = self._inputs[side.variable]
            name = stated.input.name
            groups = stated.parted([cell.rows[name] for cell in cells if name in cell.rows], side.groups)
            sides.append(Side(side.variable, groups))
            sources.append(side.groups[np.unique(groups, return_index=True)[1]])
        basis = term.basis[np.arange(term.size).reshape(term.grid)[np.ix_(*sources)].ravel()]
        return replace(term, sides=tuple(sides), cells=cells_of(tuple(sides), self._variables), basis=basis)

    def _painted(self, sides: Sequence[Side], cells: Iterable[StatedCell]) -> Floats:
        """The grid of these sides, with NaN outside the cells."""
        grid = np.full([side.size for side in sides], np.nan)
        for cell in cells:
            grid[np.ix_(*(self._rows(side, cell) for side in sides))] = cell.value
        return grid

    def _rows(self, side: Side, cell: StatedCell) -> Indices:
        stated = self._inputs[side.variable]
        return side.groups[stated.bins_of(cell.rows[stated.input.name])]

    def _start(self, term: Term, table: StatedTable) -> Floats:
        """Where a cell spans several of the earlier version's, it starts from their mean."""
        if not table.start:
            return np.full(term.grid, np.nan)
        bins = tuple(Side(side.variable, np.arange(len(side.groups))) for side in term.sides)
        by_bin = self._painted(bins, table.start).ravel() / self._unit
        weights = np.bincount(cells_of(bins, self._variables), self._weights, len(by_bin)) + 1e-9
        owners = np.arange(term.size).reshape(term.grid)[np.ix_(*(side.groups for side in term.sides))].ravel()
        is_known = ~np.isnan(by_bin)
        totals = np.bincount(owners[is_known], (by_bin * weights)[is_known], term.size)
        sizes = np.bincount(owners[is_known], weights[is_known], term.size)
        means: Floats = np.divide(totals, sizes, out=np.full(term.size, np.nan), where=sizes > 0)
        return means.reshape(term.grid)

    def _mean(self, term: Term, start: Floats) -> float:
        """What a level that the earlier version lacked starts from."""
        weights = np.bincount(term.cells, self._weights, term.size) * ~np.isnan(start.ravel())
        return float(weights @ np.nan_to_num(start.ravel()) / (weights.sum() or 1.0))

    def _base(self, term: Term, start: Floats) -> tuple[int, ...]:
        """The earlier version's, or else where the bases of its inputs meet."""
        weights = np.bincount(term.cells, self._weights, term.size).reshape(term.grid) + 1e-9
        if (start == 0).any():
            return tuple(map(int, np.unravel_index((weights * (start == 0)).argmax(), term.grid)))
        base = []
        for side in term.sides:
            stated = self._inputs[side.variable]
            by_bin = np.bincount(stated.variable.bins, self._weights, stated.variable.size)
            row = self._statements.bases.get(stated.input.name)
            bins = stated.bins_of(row) if row else np.zeros(0, dtype=np.intp)
            base.append(int(side.groups[bins[by_bin[bins].argmax()] if len(bins) else by_bin.argmax()]))
        return tuple(base)

    def _tie_rows(
        self,
        leaders: Indices,
        term: Term,
        table: StatedTable,
        own_fixed: Sequence[Sequence[StatedCell]],
        base: tuple[int, ...],
    ) -> None:
        """A two-way table must not undo a fixed cell of a one-way table.

        One that the spec lists is held where the other field is at its base, and any other all along.
        """
        is_listed = table is not _NO_TABLE and not table.start
        for axis, (side, cells) in enumerate(zip(term.sides, own_fixed, strict=True)):
            by_row = np.moveaxis(leaders, axis, 0)
            across = base[1 - axis] if is_listed else slice(None)
            for cell in cells:
                by_row[self._rows(side, cell), across] = by_row[base[axis], across]

    def _tie_corners(self, leaders: Indices, fixed: Floats, base: tuple[int, ...]) -> None:
        """A fixed two-way cell is measured from the base row and column, or the one-way tables would undo it."""
        rows, columns = np.nonzero(~np.isnan(fixed))
        leader = leaders[base]
        leaders[rows, base[1]] = leader
        leaders[base[0], columns] = leader
