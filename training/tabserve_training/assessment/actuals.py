"""The columns of a table that no answer depends on: outcomes, weights, today's price, groups and protected fields."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import Problem
from tabserve.common.names import HeaderIndex, did_you_mean, snake_case
from tabserve.families.amounts import Amounts
from tabserve.families.base import Family
from tabserve.families.outcomes import Outcomes
from tabserve.fields.field import Field
from tabserve.fields.headers import match_header
from tabserve.fields.rows import Rows
from tabserve.model.predictor import Predictor
from tabserve.store.stored import StoredModel
from tabserve.tables.options import TableError
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.parsing.formats import Formats
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve_training.assessment.current import current_field
from tabserve_training.data.columns import Column
from tabserve_training.data.counts import refuse_too_many
from tabserve_training.data.fields import read_field
from tabserve_training.data.kinds import classify
from tabserve_training.spec.fields import FieldSpec

_UNLIMITED: dict[str, object] = {"min": None, "max": None}
_MOST_AUDITED_CODES = 12


class OutcomeColumns:
    def __init__(self, models: Sequence[StoredModel], table: Table) -> None:
        # An outcome past the limits of the answers is the very miss that must be counted.
        optional = {"optional": models[0].manifest.target.blank_is_zero}
        fields = [models[0].family.field.model_copy(update=_UNLIMITED | optional)]
        tables = [model.manifest.table for model in models]
        self._count = next(filter(None, [each.count for each in tables]), None)
        # One version may take for a weight what another counts.
        self._weight = next((each.weight for each in tables if each.weight not in (None, self._count)), None)
        self.notes = []
        if self._weight:
            fields.append(Field(name=self._weight, column=self._weight, type="number", min=0))
            self.notes.append(f"Every figure is weighted by '{self._weight}'.")
        if self._count:
            fields.append(Field(name=self._count, column=self._count, type="integer", min=0))
            self.notes.append(f"Each row stands for as many cases as '{self._count}' says, and each counts as a row.")
        self._columns = CheckedTable(fields, table)
        self._width = len(table.names)
        self._rows, self._cases = 0, 0.0

    def check(self, batch: Batch) -> Rows:
        checked = self._columns.check(batch)
        for position, name in enumerate(filter(None, [self._weight, self._count]), start=1):
            weightless = [Problem("no_weight", (), f"'{name}' is 0.")]
            for row in np.flatnonzero(checked.values[:, position] == 0).tolist():
                checked.problems.setdefault(row, weightless)
        return checked

    def cases(self, checked: Rows, kept: Indices) -> Indices:
        """The kept rows, each as often as it is counted."""
        if not self._count:
            return kept
        counts = checked.values[kept, -1]
        self._rows += len(kept)
        self._cases += counts.sum()
        refuse_too_many(self._count, self._cases, self._rows, self._width)
        return np.repeat(kept, counts.astype(int))

    def of(self, checked: Rows, exposure: Floats | None) -> Outcomes:
        weight = checked.values[:, 1] if self._weight else None
        return Outcomes.of(np.nan_to_num(checked.values[:, 0]), exposure, weight)


def years_of(model: StoredModel, rows: Rows) -> Floats | None:
    """The exposure in the units that a rate is for."""
    return None if rows.exposure is None else rows.exposure / model.per_year


def exposure_of(model: StoredModel, rows: Rows) -> Floats | None:
    """All that multiplies the learners' rate, as in training: the years, times the offset."""
    years = years_of(model, rows)
    offset = model.manifest.target.offset
    if offset is None:
        return years
    offsets = rows.values[:, [field.name for field in model.inputs].index(offset)]
    return offsets if years is None else years * offsets


def check_exposure(exposure: Floats | None, rows: int) -> Rows:
    """Nothing can happen without any, so such a row has no rate to get right or wrong."""
    unexposed = [] if exposure is None else np.flatnonzero(exposure <= 0).tolist()
    problem = Problem("no_exposure", (), "Its exposure or offset is 0.")
    return Rows(np.empty((rows, 0)), problems={row: [problem] for row in unexposed})


class CurrentColumn:
    def __init__(self, family: Family, column: str, table: Table) -> None:
        self._column = column
        self._is_price = isinstance(family, Amounts)
        self._checked = CheckedTable([current_field(family, column)], table)

    def check(self, batch: Batch) -> Rows:
        checked = self._checked.check(batch)
        if self._is_price:
            unpriced = [Problem("no_price", (), f"'{self._column}' is not above zero.")]
            for row in np.flatnonzero(checked.values[:, 0] <= 0).tolist():
                checked.problems.setdefault(row, unpriced)
        return checked


class GroupColumn:
    """Rows that share its text belong together. A row without any stands alone."""

    def __init__(self, position: int) -> None:
        self._position = position
        self._parts: list[pl.Series] = []

    @classmethod
    def find(cls, column: str, table: Table) -> GroupColumn | None:
        found = HeaderIndex(table.names).find(column)
        return cls(found[0]) if found else None

    def add(self, batch: Batch, kept: Indices) -> None:
        self._parts.append(batch.columns[self._position].text.gather(kept).str.strip_chars())

    def ranks(self) -> Indices:
        """`[rows]`: each id's place among the sorted ids, from 1, or 0 for none."""
        ids = pl.concat(self._parts).replace("", None)
        return ids.rank("dense").fill_null(0).to_numpy().astype(np.intp)


class ProtectedColumns:
    """Those that any of the versions protects, or that are `audited`. An unreadable cell counts as a gap."""

    def __init__(self, models: Sequence[Predictor], table: Table, audited: Sequence[str] = ()) -> None:
        by_name: dict[str, Field] = {}
        for model in models:
            by_name |= {field.name: field for field in model.fields if field.role == "protected"}
        for field in (_audited_field(column, table) for column in audited):
            if not any(HeaderIndex([field.column]).find(own.column, own.name) for own in by_name.values()):
                by_name[field.name] = field
        self._fields = list(by_name.values())
        positions = match_header(self._fields, table.names)
        self._present = [name for name in by_name if name in positions]
        readable = [_as_input(by_name[name]) for name in self._present]
        self._columns = CheckedTable(readable, table) if readable else None

    def read(self, batch: Batch) -> Floats:
        """`[rows, fields]`, for the fields that the table has."""
        if self._columns is None:
            return np.empty((len(batch), 0))
        checked = self._columns.check(batch)
        for row, problems in checked.problems.items():
            unread = [self._present.index(str(problem.loc[0])) for problem in problems if problem.loc]
            checked.values[row, unread] = np.nan
        return checked.values

    def by_field(self, values: Floats) -> list[tuple[Field, Floats | None]]:
        """Each field with its column of what was read, or None where the table lacks it."""
        columns = dict(zip(self._present, values.T, strict=True))
        return [(field, columns.get(field.name)) for field in self._fields]


def _audited_field(spelling: str, table: Table) -> Field:
    """No model knows it, so its values say what it is."""
    found = HeaderIndex(table.names).find(spelling)
    if not found:
        raise TableError(f"The table has no column '{spelling}' to audit.{did_you_mean(spelling, table.names)}")
    name = table.names[found[0]]
    cells = TypedCells.joined(
        [batch.columns[found[0]] for batch in table.batches()] or [TypedCells.of(pl.Series([""]))]
    )
    lines = np.arange(len(cells))
    formats = Formats(table.names, table.habit, table.options)
    formats.count_marks(found[0], cells, lines)
    formats.count_orders(found[0], cells, lines)
    column = Column(name, cells, lines, found[0], formats)
    is_few = len(column.spellings) <= _MOST_AUDITED_CODES
    kind = "category" if is_few else classify(column).type
    return read_field(snake_case(name) or name, FieldSpec(column=name, type=kind, role="protected"), column)[0]


def _as_input(field: Field) -> Field:
    return field.model_copy(update={"role": "input", "optional": True, "open": field.type == "category", **_UNLIMITED})
