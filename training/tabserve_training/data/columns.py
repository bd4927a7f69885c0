"""A whole table in memory, as columns of text that can be read as numbers, dates or categories."""

from __future__ import annotations

import hashlib
import io
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import listing, shorten
from tabserve.common.names import HeaderIndex, category_key, did_you_mean, fold, tidy
from tabserve.fields.times import EPOCH
from tabserve.tables.formats import Formats
from tabserve.tables.numbers import is_gap, looks_numeric
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.source import Source
from tabserve.tables.table import FOOTER_FAULT, Chunk, Table


@dataclass(frozen=True)
class Column:
    name: str
    cells: pl.Series
    lines: Indices
    position: int
    formats: Formats

    @cached_property
    def gaps(self) -> NDArray[np.bool_]:
        """Cells that stand for a missing number or date."""
        return is_gap(self.cells).to_numpy()

    @cached_property
    def numbers(self) -> Floats:
        """NaN for a gap and for anything that is not a number."""
        return self.formats.numbers(self.position, self.cells).to_numpy()

    @cached_property
    def unit(self) -> str | None:
        """The currency or percent sign on the column's numbers. A mixture cannot be read as one quantity."""
        signs = self.cells.str.extract(r"([%\p{Sc}])")
        if signs.null_count() == len(signs):
            return None
        usual: str = signs.drop_nulls().mode().sort()[0]
        differs = (signs != usual).fill_null(usual == "%").to_numpy() & (np.nan_to_num(self.numbers) != 0)
        if differs.any():
            cells = self.cite(np.flatnonzero(differs))
            raise TableError(f"The column '{self.name}' mixes units: it is in {usual}, except for {cells}. Use one.")
        return usual

    @cached_property
    def days(self) -> Floats:
        moments = self.formats.dates(self.position, self.cells)
        return np.array([np.nan if m is None else (since := m - EPOCH).days + since.seconds / 86400 for m in moments])

    @cached_property
    def spellings(self) -> dict[str, Counter[str]]:
        """For each category, how often each spelling of it occurs. Blanks are left out."""
        found: dict[str, Counter[str]] = {}
        for text, count in sorted(self.cells.rename("text").value_counts().iter_rows()):
            if key := category_key(text):
                found.setdefault(key, Counter())[text] = count
        return found

    @property
    def levels(self) -> dict[str, int]:
        """Each category in its commonest spelling, with its number of rows."""
        return {tidy(counts.most_common(1)[0][0]): counts.total() for counts in self.spellings.values()}

    def coded(self, codes: dict[str, float], otherwise: float) -> Floats:
        """Each cell's code by its category key; NaN for a blank."""
        by_text = {text: float(codes.get(key, otherwise)) for key, counts in self.spellings.items() for text in counts}
        if not by_text:
            return np.full(len(self.cells), np.nan)
        return self.cells.replace_strict(by_text, default=None, return_dtype=pl.Float64).to_numpy()

    def strays(self, parsed: Floats) -> Indices:
        return np.flatnonzero(np.isnan(parsed) & ~self.gaps)

    def cite(self, rows: Indices) -> str:
        shown = [f"'{shorten(self.cells[int(row)].strip())}' on line {self.lines[row]}" for row in rows[:3]]
        return ", ".join(shown) + (f" and {len(rows) - 3:,} more" if len(rows) > 3 else "")

    def without(self, marks: Sequence[float | str]) -> Column:
        """The column with a blank in place of each value that means a gap."""
        texts = [text for mark in marks for text in self.spellings.get(category_key(str(mark)), ())]
        return (
            Column(self.name, self.cells.replace(texts, ""), self.lines, self.position, self.formats) if texts else self
        )

    def take(self, rows: Indices) -> Column:
        return Column(self.name, self.cells.gather(rows), self.lines[rows], self.position, self.formats)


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
            raise TableError(f"'{spellings[0]}' could mean {listing([c.name for c in found])}. Spell it exactly.")
        return found[0] if found else None

    def require(self, role: str, *spellings: str) -> Column:
        if column := self.find(*spellings):
            return column
        names = [column.name for column in self.columns]
        hint = (
            did_you_mean(spellings[0], names)
            if self.has_header
            else " It seems to have no header row; if it does, pass --header."
        )
        raise TableError(f"'{self.name}' has no {role} '{spellings[0]}'.{hint} Its columns are: {listing(names, 40)}.")


def load_table(
    source: Source, options: ReadOptions, expected: Collection[str] = (), names: Sequence[str] = ()
) -> RawTable:
    table = Table(source, options, expected=expected, columns=names)
    if twice := [name for name, count in Counter(map(fold, table.names)).items() if count > 1]:
        raise TableError(f"The header of '{source.name}' has duplicate names: {listing(twice)}. Rename them.")
    notes, formats, chunks = list(table.notes), Formats(table), []
    for chunk in table.chunks():
        for fault in chunk.faults.values():
            if fault != FOOTER_FAULT:
                raise TableError(f"{fault.rstrip('.')}. Correct that line; a cell with the separator needs quotes.")
        rows = len(chunk.lines) - len(chunk.faults)
        notes += [f"Line {line} is a total or a footnote, and is left out." for line in chunk.lines[rows:]]
        chunks.append(Chunk(chunk.lines[:rows], [cells[:rows] for cells in chunk.columns], {}))
        formats.add(chunks[-1])
    if not formats.rows:
        raise TableError(f"'{source.name}' has a header but no rows.")
    lines = np.concatenate([chunk.lines for chunk in chunks]).astype(np.int64)
    columns = [
        Column(name, pl.concat([chunk.columns[position] for chunk in chunks]), lines, position, formats)
        for position, name in enumerate(table.names)
    ]
    if _ends_with_sums(columns):
        notes.append(f"Line {lines[-1]} holds the sums of the rows above it, and is left out.")
        columns = [column.take(np.arange(len(lines) - 1)) for column in columns]
    return RawTable(source.name, checksum(source), table.has_header, columns, notes)


def _ends_with_sums(columns: list[Column]) -> bool:
    """A row of totals that has no label: most of its numbers are their column's sum."""
    sums = []
    for column in (column for column in columns if looks_numeric(column.cells[-1])):
        with suppress(TableError):  # an ambiguous format is reported later, and only if the column is used
            above, last = column.numbers[:-1], column.numbers[-1]
            sums.append(np.count_nonzero(np.nan_to_num(above)) >= 10 and np.isclose(np.nansum(above), last, rtol=1e-4))
    return bool(sum(sums) >= max(1, len(sums) / 2))


def checksum(source: Source) -> str:
    with source.raw() as file:
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()
