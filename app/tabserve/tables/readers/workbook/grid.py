"""Choosing a workbook's sheet, and reading it as a table."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import dropwhile, islice

import numpy as np

from tabserve.common.errors import listing
from tabserve.common.names import fold, letters
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.parsing.numbers import Habit
from tabserve.tables.readers.batch import Batch, batch_rows
from tabserve.tables.readers.records import Record, resized, width_fault
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.workbook.book import Book, SheetEntry
from tabserve.tables.readers.workbook.sheet import SheetRow, sheet_rows, with_merged_cells

_XML_EXPANSION = 8  # a sheet's XML is far larger than the same table as CSV
_TEXT_EXPANSION = 4
_CELL_BYTES = 8
_SAMPLED_ROWS = 100


class SheetGrid:
    """Parsing is slow, and a sheet has a million rows at most, so its cells are kept after the first reading."""

    def __init__(self, source: Source, options: ReadOptions, expected: Collection[str]) -> None:
        self._source = source
        self._wanted = set(map(letters, expected))
        self.habit = Habit("point")
        self.notes: list[str] = []
        self._whole: list[Batch] | None = None
        source.check_expansion()
        with source.open() as file, self._reading():
            archive = zipfile.ZipFile(io.BytesIO(file.read()))
            source.check_size(sum(part.file_size for part in archive.infolist()), _XML_EXPANSION)
            self._book = Book(archive)
            self._sheet = self._choose_sheet(options.sheet)
        if options.sheet is None and len(self._book.sheets) > 1:
            self.notes.append(f"Read the sheet '{self._sheet.title}'; --sheet chooses another.")

    def head(self, first_line: int, rows: int) -> list[Record]:
        with self._reading():
            found = list(islice(self._rows(first_line), rows))
        width = max((max(row.cells) + 1 for row in found), default=0)
        return [Record(row.line, resized(_as_text(row), width), row.line + 1) for row in found]

    def batches(self, first_line: int, header: Sequence[str]) -> Iterator[Batch]:
        if self._whole is None:
            with self._reading():
                batches = list(self._read(first_line, header))
            # Joined, so that a column has the same types in every batch.
            self._whole = [Batch.joined(batches)] if batches else []
        return iter(self._whole)

    def _read(self, first_line: int, header: Sequence[str]) -> Iterator[Batch]:
        remaining = self._rows(first_line, len(header))
        hidden = 0
        while rows := list(islice(remaining, batch_rows(len(header)))):
            hidden += sum(row.is_hidden for row in rows)
            yield _batch(rows, header)
        if hidden:
            self.notes.append(f"Rows that the sheet hides or filters out are included: {hidden:,}.")

    def _rows(self, first_line: int, width: int = 0) -> Iterator[SheetRow]:
        """A shared or merged text is stored once, so its repeats are counted here."""
        size = 0
        for row in dropwhile(lambda row: row.line < first_line, with_merged_cells(self._book, self._sheet)):
            texts = [cell for cell in row.cells.values() if isinstance(cell, str)]
            size += _CELL_BYTES * width + sum(map(len, texts))
            self._source.check_size(size, _TEXT_EXPANSION)
            yield row

    def _choose_sheet(self, title: str | None) -> SheetEntry:
        sheets = self._book.sheets
        if title is not None:
            chosen = [sheet for sheet in sheets if fold(sheet.title) == fold(title)]
        else:
            visible = [sheet for sheet in sheets if sheet.is_visible]
            chosen = list(filter(self._holds_a_table, visible)) if len(visible) > 1 else []
            chosen = chosen or (visible or sheets)[:1]
        if len(chosen) == 1:
            return chosen[0]
        cause = "several sheets with tables" if chosen else f"no sheet '{title}'. Its sheets are"
        titles = listing([sheet.title for sheet in chosen or sheets])
        raise TableError(f"'{self._source.name}' has {cause}: {titles}.", "sheet")

    def _holds_a_table(self, sheet: SheetEntry) -> bool:
        """Notes and cover sheets rarely have two rows of two cells, one of them not text."""
        rows = list(islice(sheet_rows(self._book, sheet), _SAMPLED_ROWS))
        wide = [row.cells.values() for row in rows if len(row.cells) > 1]
        has_values = any(not isinstance(cell, str) for cells in wide for cell in cells)
        return len(wide) > 10 or (len(wide) > 1 and has_values) or self._holds_one_column(rows)

    def _holds_one_column(self, rows: list[SheetRow]) -> bool:
        """Lone cells that are mostly not text, or that stand under an expected name."""
        cells = [cell for row in rows if len(row.cells) == 1 for cell in row.cells.values()]
        values = sum(not isinstance(cell, str) for cell in cells)
        is_named = len(cells) > 1 and letters(str(cells[0])) in self._wanted
        return is_named or values > max(1, len(cells) / 2)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._source.read_as("an xlsx workbook"):
            yield


def _as_text(row: SheetRow) -> list[str]:
    texts = [""] * (max(row.cells) + 1)
    spellings = TypedCells.of_objects(list(row.cells.values())).text
    for position, text in zip(row.cells, spellings, strict=True):
        texts[position] = text
    return texts


def _batch(rows: list[SheetRow], header: Sequence[str]) -> Batch:
    faults = {}
    for row in rows:
        if max(row.cells) >= len(header) and (fault := width_fault(row.line, _as_text(row), header)):
            faults[row.line] = fault
    columns = []
    for position in range(len(header)):
        cells = [row.cells.get(position) for row in rows]
        columns.append(TypedCells.of_objects(cells))
    return Batch(np.array([row.line for row in rows]), columns, faults)
