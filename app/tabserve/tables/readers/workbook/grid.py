"""Choosing a workbook's sheet, and reading it as a table."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice

from tabserve.common.errors import listing
from tabserve.common.names import fold, letters
from tabserve.tables.options import ReadOptions, TableError, check_width
from tabserve.tables.parsing.numbers import Habit
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.records import Record
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.workbook.book import Book, SheetEntry
from tabserve.tables.readers.workbook.sheet import Sheet

_TEXT_EXPANSION = 4
_SAMPLED_ROWS = 100


class SheetGrid:
    """A sheet has a million rows at most, so it is read whole. Every row is then as wide as the widest."""

    def __init__(
        self, source: Source, open_book: Callable[[Source], Book], options: ReadOptions, expected: Collection[str]
    ) -> None:
        self._source = source
        self._wanted = set(map(letters, expected))
        self._check_size = partial(source.check_size, allowance=_TEXT_EXPANSION)
        self.habit = Habit("point")
        self.notes: list[str] = []
        self._whole: Batch | None = None
        with source.read_as("an Excel workbook"):
            self._book = open_book(source)
            chosen = self._choose_sheet(options.sheet)
            self._sheet = Sheet(self._book.blocks(chosen), self._check_size)
        check_width(source.name, self._sheet.width)
        self.sheets = [sheet.title for sheet in self._book.sheets]
        if options.sheet is None and len(self.sheets) > 1:
            self.notes.append(f"Read the sheet '{chosen.title}'; {options.spelled('sheet')} chooses another.")

    def head(self, first_line: int, rows: int) -> list[Record]:
        first = int(self._sheet.lines.searchsorted(first_line))
        lines = self._sheet.lines[first : first + rows].tolist()
        texts = self._sheet.texts(slice(first, first + rows))
        return [Record(line, cells, line + 1) for line, cells in zip(lines, texts, strict=True)]

    def batches(self, first_line: int, header: Sequence[str]) -> Iterator[Batch]:
        if self._whole is None:
            first = int(self._sheet.lines.searchsorted(first_line))
            columns = [self._sheet.column(position, first) for position in range(len(header))]
            self._whole = Batch(self._sheet.lines[first:], columns)
            if hidden := int(self._sheet.hidden[first:].sum()):
                self.notes.append(f"Rows that the sheet hides or filters out are included: {hidden:,}.")
        yield self._whole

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
        start = Sheet(islice(self._book.blocks(sheet), 1), self._check_size)
        rows = []
        for position in range(min(len(start.lines), _SAMPLED_ROWS)):
            rows.append([cell for cell in start.row(position) if cell is not None])
        wide = [cells for cells in rows if len(cells) > 1]
        has_values = any(not isinstance(cell, str) for cells in wide for cell in cells)
        return len(wide) > 10 or (len(wide) > 1 and has_values) or self._holds_one_column(rows)

    def _holds_one_column(self, rows: list[list[object]]) -> bool:
        """Lone cells that are mostly not text, or that stand under an expected name."""
        cells = [row[0] for row in rows if len(row) == 1]
        values = sum(not isinstance(cell, str) for cell in cells)
        is_named = len(cells) > 1 and letters(str(cells[0])) in self._wanted
        return is_named or values > max(1, len(cells) / 2)
