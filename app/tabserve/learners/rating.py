"""A rating table: a base, and tables whose cells multiply it or add to it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from tabserve.common.arrays import Floats, Indices, Tensors
from tabserve.common.frozen import Frozen
from tabserve.learners.attribution import Attribution, Sums
from tabserve.learners.base import BLOCK_ROWS, MANY_ROWS, in_blocks

Unit = Literal["factor", "points", "amount"]
NEUTRAL: dict[Unit, float] = {"factor": 1.0, "points": 0.0, "amount": 0.0}
"""The cell that changes nothing."""

_FEW_ROWS = 16
_BLOCK_CELLS = 2**19
_FEW_EDGES = 64  # with fewer, comparing many rows with each is quicker than a search
_POINT_DECIMALS = 8


class Axis(Frozen):
    """How one column chooses a row of a table. Its slots are the bands between `edges`, and then the `marks`."""

    column: int
    edges: tuple[float, ...]
    """A band holds its lower edge. A category's column has an edge at each level."""
    marks: tuple[tuple[int, int], ...] = ()
    """Another column and the value of it that overrules the bands, as a gap does."""
    rows: tuple[int, ...]
    """The table's row for each slot."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if any(low >= high for low, high in pairwise(self.edges)):
            raise ValueError("edges must rise")
        if len(self.rows) != len(self.edges) + 1 + len(self.marks) or min(self.rows) < 0:
            raise ValueError("each band and mark needs a row")
        return self

    @property
    def size(self) -> int:
        return max(self.rows) + 1

    def rows_of(self, columns: Floats) -> Indices:
        slots = np.searchsorted(self.edges, columns[:, self.column], side="right")
        for slot, (column, value) in enumerate(self.marks, len(self.edges) + 1):
            slots[columns[:, column] == value] = slot
        return np.array(self.rows)[slots]

    def shares(self, columns: Floats) -> Floats:
        """The share of these rows that each row of the table holds."""
        return np.bincount(self.rows_of(columns), minlength=self.size) / len(columns)


class Experience(Frozen):
    """What the rows of each cell add up to, with their weights."""

    exposures: tuple[float, ...]
    """In years, or in rows for a model without an exposure."""
    events: tuple[float, ...]
    """The rows with an outcome above zero, or those of the adverse class."""
    totals: tuple[float, ...]
    """Of the outcome."""

    def take(self, cells: Indices) -> Experience:
        return Experience(**{name: [values[cell] for cell in cells] for name, values in self})


class Table(Frozen):
    axes: tuple[Axis] | tuple[Axis, Axis]
    cells: tuple[float, ...]
    """In the tariff's unit, with the last axis changing fastest."""
    errors: tuple[float, ...] = ()
    """The standard error of each cell against the base cell, or of a factor's log. An edited table has none."""
    fixed: tuple[int, ...] = ()
    """The cells whose value the spec states."""
    is_stated: bool = False
    """Whether the spec asks for it, so that it is shown even if it changes nothing."""
    experience: Experience | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.cells) != math.prod(self.shape):
            raise ValueError("each combination of rows needs a cell")
        return self

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    def cells_of(self, columns: Floats) -> Indices:
        """`[rows]`: the position of each row's cell."""
        return np.asarray(np.ravel_multi_index([axis.rows_of(columns) for axis in self.axes], self.shape))


class Points(Frozen):
    """A scorecard's scale: the calibrated logit of the positive class is `(points - even) / per_logit`."""

    even: float
    per_logit: float

    def probability(self, points: float) -> float:
        """Of the positive class."""
        return (1 + math.tanh((points - self.even) / self.per_logit / 2)) / 2


class Tariff(Frozen):
    """The served number is the product of the base and a cell of each table, or their sum."""

    unit: Unit
    base: float
    tables: tuple[Table, ...]
    origin: float = 0.0
    step: float = 1.0
    """The score is `(total - origin) / step`, which the model's link turns back into the total."""
    points: Points | None = None
    is_printed: bool = False
    """False for one learner among others, whose cells are only scores."""
    quotes_cells: bool = False
    """Whether answers have a scorecard's points, and reasons a tariff's cells. False before format 4."""

    def least_points(self, threshold: float) -> float:
        """The lowest score that a scorecard approves at this threshold."""
        assert self.points is not None
        points = self.points.even + self.points.per_logit * math.log(threshold / (1 - threshold))
        is_whole = not any(cell % 1 for table in self.tables for cell in (self.base, *table.cells))
        return math.ceil(points) if is_whole else math.ceil(100 * points) / 100

    def terms(self, values: Any) -> Floats:
        """Cells as they add up to the total: the logs of factors, or else themselves."""
        numbers = np.asarray(values, dtype=np.float64)
        return np.log(numbers) if self.unit == "factor" else numbers

    def scores(self, columns: Floats) -> Floats:
        """`[rows, 1]`, a table at a time as a person would. `Rating` gives the same much faster."""
        total = np.full(len(columns), self.terms(self.base))
        for table in self.tables:
            total += self.terms(table.cells)[table.cells_of(columns)]
        scores: Floats = (total[:, None] - self.origin) / self.step
        return scores


class Rating:
    """Each column is searched once, among the edges of all its tables."""

    def __init__(self, settings: Mapping[str, Any], tensors: Tensors) -> None:
        self.tariff = tariff = Tariff.model_validate(settings)
        self._start = float(tariff.terms(tariff.base) - tariff.origin) / tariff.step
        self._terms = np.concatenate([[], *(tariff.terms(table.cells) for table in tariff.tables)])
        self._effects = self._terms / tariff.step
        axes = [axis for table in tariff.tables for axis in table.axes]
        self._columns = np.array(sorted({axis.column for axis in axes}), dtype=np.intp)
        by_column = [[axis for axis in axes if axis.column == column] for column in self._columns]
        self._edges = [np.unique(np.concatenate([axis.edges for axis in own])) for own in by_column]

        # Complex numbers sort by their real part first, so one search finds a row's place in every column.
        self._keys = np.array([complex(place, edge) for place, own in enumerate(self._edges) for edge in own])
        self._first_keys = np.cumsum([0, *map(len, self._edges)])[:-1, None]
        marks = [
            (column, value, place, slot)
            for place, own in enumerate(by_column)
            for slot, (column, value) in enumerate(own[0].marks, len(self._edges[place]) + 1)
        ]
        self._marks = np.array(marks, dtype=np.intp).reshape(-1, 4).T
        self._index_tables()
        self._block = min(BLOCK_ROWS, _BLOCK_CELLS // (len(axes) + 1) + 1)
        self.cost = 20 * len(axes)

    def __call__(self, columns: Floats) -> Floats:
        return in_blocks(self._scores, columns, self._block)

    def terms(self, columns: Floats) -> Floats:
        """`[rows, tables]`: each row's cells, as they add up to its total."""
        return self._terms.take(self._cells(columns)).T

    def points(self, scores: Floats) -> Floats:
        """`[rows]`: a scorecard's totals, without the noise of the way through its scores."""
        return (scores[:, 0] * self.tariff.step + self.tariff.origin).round(_POINT_DECIMALS) + 0.0

    def attribution(self, reference: Floats) -> Attribution:
        """A table's effect is its cell less the reference's mean. Two sides share it by Shapley's rule."""
        tariff = self.tariff
        start = self._start
        shares = np.zeros((2, len(self._effects)))
        end = 0
        for table in tariff.tables:
            span = slice(end, end := end + len(table.cells))
            grid = self._effects[span].reshape(table.shape[0], -1)
            down, *across = (axis.shares(reference) for axis in table.axes)
            by_row = grid @ (across[0] if across else np.ones(1))
            mean = down @ by_row
            first = (grid - down @ grid + by_row[:, None] - mean) / 2
            shares[:, span] = first.ravel(), (grid - mean - first).ravel()
            start += mean
        owners = [table.axes[0].column for table in tariff.tables]
        owners += [tariff.tables[place].axes[-1].column for place in self._paired]
        by_column = Sums(np.array(owners, dtype=np.intp), reference.shape[1])

        def effects(columns: Floats, weights: Floats) -> Floats:
            cells = self._cells(columns)
            parts = np.concatenate([shares[0].take(cells), shares[1].take(cells[self._paired])])
            return by_column(parts.T) * weights[:, :1]

        return Attribution(np.array([start]), effects, tariff.step if tariff.points else None)

    def _index_tables(self) -> None:
        """Each axis gets a lookup from its column's slot to its part of the cell's position. Second axes come last."""
        tables = self.tariff.tables
        starts = np.cumsum([0, *(len(table.cells) for table in tables)])
        self._paired = np.flatnonzero([len(table.axes) == 2 for table in tables])
        axes = [table.axes[0] for table in tables] + [tables[place].axes[-1] for place in self._paired]
        self._sources = np.searchsorted(self._columns, [axis.column for axis in axes])

        lookups = []
        for axis, source in zip(axes, self._sources, strict=True):
            bands = np.searchsorted(axis.edges, [-np.inf, *self._edges[source]], side="right")
            slots = np.concatenate([bands, np.arange(len(axis.edges) + 1, len(axis.rows))])
            lookups.append(np.array(axis.rows)[slots])
        for place, table in enumerate(tables):
            lookups[place] = starts[place] + lookups[place] * math.prod(table.shape[1:])
        self._first_slots = np.cumsum([0, *map(len, lookups)])[:-1, None]
        self._lookup = np.concatenate([np.zeros(0, dtype=np.intp), *lookups])

    def _scores(self, columns: Floats) -> Floats:
        scores: Floats = np.add.reduce(self._effects.take(self._cells(columns)), axis=0)
        scores += self._start
        return scores[:, None]

    def _cells(self, columns: Floats) -> Indices:
        """`[tables, rows]`: positions among the cells of all tables."""
        slots = self._slots(columns).take(self._sources, axis=0)
        slots += self._first_slots
        parts = self._lookup.take(slots)
        cells: Indices = parts[: len(self.tariff.tables)]
        if len(self._paired):
            cells[self._paired] += parts[len(cells) :]
        return cells

    def _slots(self, columns: Floats) -> Indices:
        """`[columns that are read, rows]`."""
        values = columns.T[self._columns]
        if len(columns) <= _FEW_ROWS:
            keys = np.empty(values.shape, dtype=np.complex128)
            keys.real = np.arange(len(values))[:, None]
            keys.imag = values
            slots: Indices = self._keys.searchsorted(keys, side="right") - self._first_keys
        else:
            slots = np.empty(values.shape, dtype=np.intp)
            for place, edges in enumerate(self._edges):
                slots[place] = _bands(edges, values[place])
        if self._marks.size:
            marking, marked_value, place_of, slot_of = self._marks
            rows, marks = np.nonzero(columns.take(marking, axis=1) == marked_value)
            slots[place_of[marks], rows] = slot_of[marks]
        return slots


def _bands(edges: Floats, values: Floats) -> Indices:
    """How many edges each value has reached."""
    if len(edges) > _FEW_EDGES or len(values) < MANY_ROWS:
        return edges.searchsorted(values, side="right")
    ahead: Indices = np.add.reduce((values < edges[:, None]).view(np.uint8), dtype=np.uint8)
    return len(edges) - ahead
