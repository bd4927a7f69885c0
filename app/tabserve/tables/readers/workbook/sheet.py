"""The rows of one sheet, each cell as what it is."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from xml.etree.ElementTree import Element

from openpyxl.utils.cell import column_index_from_string, get_column_letter

from tabserve.tables.options import MAX_COLUMNS
from tabserve.tables.parsing.cells import Valueless
from tabserve.tables.readers.workbook.book import TRUE, Book, SheetEntry, rich_text, unescaped

_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})["']""")
_BLOCK_BYTES = 2**20
_TAG_BYTES = 100


@dataclass(frozen=True, slots=True)
class SheetRow:
    line: int
    cells: dict[int, object]
    """Only those that hold something, by position from 0."""
    is_hidden: bool


@dataclass(frozen=True, slots=True)
class _Merge:
    columns: range
    last_line: int


def sheet_rows(book: Book, sheet: SheetEntry) -> Iterator[SheetRow]:
    """The rows that hold something."""
    line = 0
    for row in book.elements(sheet.path, "row"):
        line = max(int(row.get("r", 0)), line + 1)
        cells = {}
        column = 0
        for cell in row:
            place = cell.get("r")
            column = column_index_from_string(place.rstrip("0123456789")) if place else column + 1
            if len(cell) and (value := _value(book, cell, column, line)) is not None:
                cells[column - 1] = value
        if any(not isinstance(value, str) or value.strip() for value in cells.values()):
            yield SheetRow(line, cells, row.get("hidden") in TRUE)


def with_merged_cells(book: Book, sheet: SheetEntry) -> Iterator[SheetRow]:
    """As `sheet_rows`, with a merged cell's value in each cell that it covers."""
    merges = _merges(book, sheet)
    covered: dict[int, tuple[int, object]] = {}
    for row in sheet_rows(book, sheet):
        for merge in merges.get(row.line, {}).values():
            value = row.cells.get(merge.columns[0])
            if value is None:
                continue
            # A title or a heading over several columns is not repeated across them.
            is_heading = all(isinstance(cell, str) for cell in row.cells.values())
            columns = merge.columns[:1] if is_heading else merge.columns
            covered |= dict.fromkeys(columns, (merge.last_line, value))
        if covered:
            covered = {column: cover for column, cover in covered.items() if cover[0] >= row.line}
            row.cells.update({column: value for column, (_, value) in covered.items()})
        yield row


def _merges(book: Book, sheet: SheetEntry) -> dict[int, dict[int, _Merge]]:
    """By first line and column. They are listed after the rows, and searching is far quicker than parsing twice."""
    merges: dict[int, dict[int, _Merge]] = defaultdict(dict)
    with book.archive.open(sheet.path) as file:
        text = b""
        while block := file.read(_BLOCK_BYTES):
            text = text[-_TAG_BYTES:] + block
            for left, top, right, bottom in _MERGED.findall(text):
                first, last = (column_index_from_string(letters.decode()) for letters in (left, right))
                if columns := range(first - 1, min(last, MAX_COLUMNS)):
                    merges[int(top)][first] = _Merge(columns, int(bottom))
    return merges


def _value(book: Book, cell: Element, column: int, line: int) -> object:
    kind = cell.get("t", "n")
    stored = formula = None
    for child in cell:
        if child.tag.endswith("}v"):
            stored = child.text or ""
        elif child.tag.endswith("}f"):
            formula = child.text or ""
        elif child.tag.endswith("}is"):
            return rich_text(child) or None
    if not stored:
        is_empty_text = kind == "str" and stored is not None
        return None if formula is None or is_empty_text else _unsaved(formula, column, line)
    if kind == "n":
        meaning = book.meanings.get(cell.get("s", "0"))
        number = _number(stored)
        return meaning(number) if meaning else number
    if kind == "s":
        return book.strings[int(stored)] or None
    if kind == "b":
        return stored in TRUE
    return _iso_moment(stored) if kind == "d" else unescaped(stored)


def _number(stored: str) -> float:
    number = float(stored)
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def _iso_moment(stored: str) -> date | time:
    if "-" not in stored[:5]:
        return time.fromisoformat(stored).replace(tzinfo=None)
    moment = datetime.fromisoformat(stored).replace(tzinfo=None)
    return moment.date() if moment.time() == time() else moment


def _unsaved(formula: str, column: int, line: int) -> Valueless:
    place = f"{get_column_letter(column)}{line}"
    cause = f"Cell {place} has a formula with no saved value: open the workbook in a spreadsheet and save it again."
    return Valueless(f"={formula}", cause)
