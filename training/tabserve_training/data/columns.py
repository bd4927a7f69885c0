"""A whole table in memory, as columns that can be read as numbers, dates or categories."""

from __future__ import annotations

import hashlib
import io
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import cast

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats, Indices, Mask, keep_freed_memory
from tabserve.common.errors import listing, shorten
from tabserve.common.names import HeaderIndex, category_key, did_you_mean, fold, tidy
from tabserve.common.notes import Note
from tabserve.fields.cells import GapMarks
from tabserve.fields.field import FieldType
from tabserve.fields.times import DayCount, days_since_epoch, find_zone
from tabserve.fields.units import DURATION, FRACTION, PERCENT, percent_shift, same_unit
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.parsing.cells import TypedCells, factorised
from tabserve.tables.parsing.dates import FIRST_YEAR, is_short_month, parse_date
from tabserve.tables.parsing.formats import Formats
from tabserve.tables.parsing.numbers import Amounts, find_gaps, looks_numeric, read_amounts
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import NOT_RECORDS, SECOND_HEADER_FAULT, Table
from tabserve.tables.scoring.writing import csv_header, csv_rows

_CITED = 3
_UNIT_NAMES = {FRACTION: PERCENT, DURATION: "seconds"}


@dataclass(frozen=True)
class Column:
    name: str
    cells: TypedCells
    lines: Indices
    position: int
    formats: Formats
    as_fraction: bool = False
    """Whether 30% is read as 0.3."""
    zone: str | None = None
    first_year: int = FIRST_YEAR
    days_since: DayCount | None = None
    """The year from which its numbers count days."""
    holds_months: bool = False
    """Whether Mar 15 is known to be a month of 2015."""
    is_worked_out: bool = False
    """Whether training added it to the table, as it does each policy's sum of claims."""

    @cached_property
    def text(self) -> pl.Series:
        """Each cell's spelling. Every reading starts here, so a cell without a value is met only in a used column."""
        if self.cells.causes is not None and self.cells.causes.count():
            raise TableError(f"The column '{self.name}' cannot be read. {self.cells.causes.drop_nulls()[0]}")
        return self.cells.text

    @cached_property
    def gaps(self) -> Mask:
        """Cells that stand for a missing number or date."""
        if self.cells.written is None:
            return self.cells.blanks
        texts, positions = self._factorised
        return find_gaps(texts)[positions]

    @cached_property
    def filled_texts(self) -> pl.Series:
        """The different spellings that are not gaps."""
        texts, _ = self._factorised
        return texts.filter(~find_gaps(texts))

    @cached_property
    def amounts(self) -> Amounts:
        return read_amounts(self.cells, self.formats.require_mark(self.position).mark)

    @cached_property
    def numbers(self) -> Floats:
        """NaN for a gap and for anything that is not a number."""
        shifts = {sign: percent_shift(sign, as_fraction=self.as_fraction) for sign in self.amounts.by_sign()}
        return self.amounts.converted(shifts)

    @cached_property
    def sign(self) -> str | None:
        """The currency, percent sign or mark of a duration on the numbers. A mixture is not one quantity."""
        by_sign = self.amounts.by_sign()
        if not by_sign:
            return None
        usual = max(by_sign, key=lambda sign: by_sign[sign].sum())
        # A price may leave out its currency, and a sheet's fraction its format. Elsewhere a bare number is in doubt.
        needs_sign = usual in (PERCENT, DURATION) or (usual == FRACTION and not self.as_fraction)
        fits = np.full(len(self.lines), not needs_sign)
        for sign, rows in by_sign.items():
            fits[rows] = same_unit(usual, sign)
        differing = np.flatnonzero(~fits & (np.nan_to_num(self.amounts.values) != 0))
        if len(differing):
            unit = PERCENT if usual == FRACTION else usual
            cells = self.cite(differing)
            raise TableError(f"The column '{self.name}' mixes units: it is in {unit}, except for {cells}. Use one.")
        return usual

    @property
    def unit(self) -> str | None:
        """What `numbers` counts."""
        if self.sign is None or (self.as_fraction and self.sign in (PERCENT, FRACTION)):
            return None
        return _UNIT_NAMES.get(self.sign, self.sign)

    @cached_property
    def distinct(self) -> tuple[list[str], Indices]:
        """The different spellings, and each row's position among them."""
        texts, positions = self._factorised
        return texts.to_list(), positions

    @cached_property
    def _factorised(self) -> tuple[pl.Series, Indices]:
        return factorised(self.text)

    @cached_property
    def moments(self) -> list[datetime | None]:
        """For each of the `distinct` spellings."""
        order = self.formats.require_order(self.position).order
        texts = self.distinct[0]
        moments = [parse_date(text, order, self.first_year, self.days_since) for text in texts]
        if all(moment.day == 1 for moment in moments if moment):
            return moments
        # Among days, Mar 15 is one that has lost its year.
        return [None if is_short_month(text) else moment for text, moment in zip(texts, moments, strict=True)]

    @cached_property
    def days(self) -> Floats:
        """Since 1970; NaN for a gap and for anything that is not a date."""
        zone = find_zone(self.zone) if self.zone else None
        days = [np.nan if moment is None else days_since_epoch(moment, zone) for moment in self.moments]
        return np.array(days, dtype=np.float64)[self.distinct[1]]

    @cached_property
    def spellings(self) -> dict[str, Counter[str]]:
        """For each category, how often each spelling of it occurs. Blanks are left out."""
        found: dict[str, Counter[str]] = {}
        texts, positions = self.distinct
        for text, count in sorted(zip(texts, np.bincount(positions).tolist(), strict=True)):
            if key := category_key(text):
                found.setdefault(key, Counter())[text] = count
        return found

    @property
    def levels(self) -> dict[str, int]:
        """Each category in its commonest spelling, with its number of rows."""
        levels = {}
        for counts in self.spellings.values():
            [(commonest, _)] = counts.most_common(1)
            levels[tidy(commonest)] = counts.total()
        return levels

    def coded(self, codes: dict[str, float], otherwise: float) -> Floats:
        """Each cell's code by its category key; NaN for a blank."""
        texts, positions = self.distinct
        found = [codes.get(key, otherwise) if key else np.nan for key in map(category_key, texts)]
        return np.array(found, dtype=np.float64)[positions]

    def strays(self, parsed: Floats) -> Indices:
        return np.flatnonzero(np.isnan(parsed) & ~self.gaps)

    def cite(self, rows: Indices) -> str:
        rows = rows[np.sort(np.unique(self.lines[rows], return_index=True)[1])]  # counted cases share a line
        shown = []
        for row in rows[:_CITED].tolist():
            text = shorten(self.text[row].strip())
            shown.append(f"'{text}' on line {self.lines[row]}")
        more = f" and {len(rows) - _CITED:,} more" if len(rows) > _CITED else ""
        return ", ".join(shown) + more

    def cite_lines(self, rows: Indices) -> str:
        return f"line{'s' * (len(rows) > 1)} {listing(self.lines[rows].tolist(), _CITED)}"

    def citing(self, rows: Indices, note: Note) -> Note:
        """Of a note that cites these cells, a report has only their lines."""
        stored = note.replace(self.cite(rows), self.cite_lines(rows))
        return Note(note, note.concern, note.topic, note.subjects, stored)

    def without(self, marks: Sequence[float | str]) -> Column:
        """The column with a blank in place of each value that means a gap; itself if it has none."""
        if not marks:
            return self
        gap = GapMarks(marks)
        is_marked = np.zeros(len(self.lines), dtype=bool)
        with suppress(TableError):  # an unreadable column is reported only if it is used
            if len(gap.words) > len(gap.numbers):
                is_marked |= self.coded(dict.fromkeys(gap.words, 1), otherwise=0) == 1
            if gap.numbers:
                is_marked |= np.isin(self.numbers, list(gap.numbers))
            if gap.days:
                is_marked |= np.isin(np.floor(replace(self, zone=None).days), list(gap.days))
        return replace(self, cells=self.cells.emptied(is_marked)) if is_marked.any() else self

    def read_as(self, kind: FieldType) -> Column:
        """By its value labels or by its codes, where it has both."""
        cells = self.cells.read_as(kind)
        return self if cells is self.cells else replace(self, cells=cells)

    def take(self, rows: Indices) -> Column:
        return replace(self, cells=self.cells.take(rows), lines=self.lines[rows])


@dataclass(frozen=True)
class RawTable:
    name: str
    sha256: str
    has_header: bool
    columns: list[Column]
    notes: list[str]

    @property
    def rows(self) -> int:
        return len(self.columns[0].lines)

    @cached_property
    def _index(self) -> HeaderIndex:
        return HeaderIndex([column.name for column in self.columns])

    def find(self, *spellings: str) -> Column | None:
        found = [self.columns[position] for position in self._index.find(*spellings)]
        if len(found) > 1:
            names = listing([column.name for column in found])
            raise TableError(f"'{spellings[0]}' could mean {names}. Spell it exactly.")
        return found[0] if found else None

    def take(self, rows: Indices) -> RawTable:
        return replace(self, columns=[column.take(rows) for column in self.columns])

    def with_column(self, name: str, numbers: Floats) -> RawTable:
        last = self.columns[-1]
        added = Column(name, TypedCells.of(pl.Series(numbers)), last.lines, last.position + 1, last.formats)
        return replace(self, columns=[*self.columns, replace(added, is_worked_out=True)])

    def without(self, name: str) -> RawTable:
        """That column, if the table has it."""
        unwanted = self.find(name)
        return replace(self, columns=[column for column in self.columns if column is not unwanted])

    def disregarding(self, unused: Collection[str]) -> RawTable:
        """The table in which the columns of these names have no say in how another's numbers and dates are read."""
        voters = [column.position for column in self.columns if column.name not in unused]
        columns = []
        for column in self.columns:
            before, position = column.formats, column.position
            after = before.among([*voters, position])
            is_same = (before.mark(position), before.order(position)) == (after.mark(position), after.order(position))
            columns.append(column if is_same else replace(column, formats=after))
        return replace(self, columns=columns)

    def require(self, role: str, *spellings: str) -> Column:
        if column := self.find(*spellings):
            return column
        names = [column.name for column in self.columns]
        hint = did_you_mean(spellings[0], names)
        if not self.has_header:
            hint = " It seems to have no header row; if it does, pass --header."
        remarks = "".join(f" {note}" for note in self.notes if "--encoding" in note)
        lack = f"'{self.name}' has no {role} '{spellings[0]}'."
        raise TableError(f"{lack}{hint} Its columns are: {listing(names, 40)}.{remarks}")


def load_table(
    source: object, options: ReadOptions, expected: Collection[str] = (), names: Sequence[str] = ()
) -> RawTable:
    """`source` is a `Source` or a data frame."""
    keep_freed_memory()
    table = Table(source, options, expected=expected, columns=names)
    if twice := [name for name, count in Counter(map(fold, table.names)).items() if count > 1]:
        raise TableError(f"The header of '{table.name}' has duplicate names: {listing(twice)}. Rename them.")
    whole, notes = _records(table)
    formats = Formats(table.names, table.habit, table.options)
    columns = []
    for position, (name, cells) in enumerate(zip(table.names, whole.columns, strict=True)):
        formats.count_marks(position, cells, whole.lines)
        formats.count_orders(position, cells, whole.lines)
        columns.append(Column(name, cells, whole.lines, position, formats))
    if _ends_with_sums(columns):
        notes.append(f"Line {whole.lines[-1]} holds the sums of the rows above it, and is left out.")
        columns = [column.take(np.arange(len(whole) - 1)) for column in columns]
    digest = checksum(source) if isinstance(source, Source) else _frame_checksum(table, whole)
    return RawTable(table.name, digest, table.has_header, columns, [*table.notes, *notes])


def checksum(source: Source) -> str:
    """Of a file's bytes, or of those of a folder's parts in order."""
    digest = hashlib.sha256()
    for part in source.parts():
        with part.raw() as file:
            hashlib.file_digest(cast(io.BufferedReader, file), lambda: digest)
    return digest.hexdigest()


def _frame_checksum(table: Table, whole: Batch) -> str:
    return hashlib.sha256(csv_header(table.header) + csv_rows(whole.columns)).hexdigest()


def _records(table: Table) -> tuple[Batch, list[str]]:
    """The rows that can be learned from, and what was left out."""
    no_rows = TableError(f"'{table.name}' has a header but no rows.")
    batches = list(table.batches())
    if not batches:
        raise no_rows
    whole = Batch.joined(batches)
    notes = []
    for line, fault in sorted(whole.faults.items()):
        if fault not in NOT_RECORDS:
            raise TableError(f"{fault.rstrip('.')}. Correct that line; a cell with the separator needs quotes.")
        kind = "a second row of the header" if fault == SECOND_HEADER_FAULT else "a total or a footnote"
        notes.append(f"Line {line} is {kind}, and is left out.")
    left_out = whole.empty_rows() | np.isin(whole.lines, list(whole.faults))
    if left_out.all():
        raise no_rows
    return whole.take(np.flatnonzero(~left_out)) if left_out.any() else whole, notes


def _ends_with_sums(columns: list[Column]) -> bool:
    """A row of totals that has no label: most of its numbers are their column's sum."""
    sums = []
    for column in columns:
        if not looks_numeric(column.cells.take(slice(-1, None)).text.item()):
            continue
        with suppress(TableError):  # an ambiguous format is reported later, and only if the column is used
            above = np.nan_to_num(column.numbers[:-1])
            is_sum = np.isclose(above.sum(), column.numbers[-1], rtol=1e-4)
            sums.append(is_sum and np.count_nonzero(above) >= 10)
    return bool(sum(sums) >= max(1, len(sums) / 2))
