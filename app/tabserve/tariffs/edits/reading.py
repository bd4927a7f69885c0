"""Reading the lines of an exported rating table back, from a file that people have edited."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from openpyxl.utils import get_column_letter

from tabserve.common.errors import TabserveError, TooLarge, shorten
from tabserve.common.names import HeaderIndex, fold, tidy
from tabserve.fields.field import Field, FieldType
from tabserve.tables.options import Decimal, ReadOptions, TableError
from tabserve.tables.parsing.formats import AMBIGUOUS_DECIMAL
from tabserve.tables.parsing.numbers import looks_numeric, readable_marks
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve.tariffs.book import GROUP, RateBook
from tabserve.tariffs.export.calculator import CALCULATOR, LEVELS, WORKINGS
from tabserve.tariffs.export.workbook import BASE_SHEET
from tabserve.tariffs.lines import ROW_COLUMNS, SCALE, TABLE, lookup_lines

MOST_LINES = 200_000
_EDGE_COLUMNS = [name for names in ROW_COLUMNS for name in names[1:3]]
_NO_HEADER = "has no header row above its lines. Put back the one that 'tabserve export' wrote, or delete the sheet."


class EditError(TabserveError):
    """An edited table cannot be used."""


@dataclass(frozen=True)
class Entry:
    """One cell of the file."""

    place: str
    text: str = ""
    number: float = math.nan
    date: float = math.nan
    """In days since 1970. Both are NaN where the text is not one."""
    hint: str = ""

    def error(self, fault: str) -> EditError:
        return EditError(f"{self.place}: {fault}")

    @property
    def quoted(self) -> str:
        return f"'{shorten(self.text)}'"


FileLine = dict[str, Entry]
"""It has an entry for each of the export's columns, though the file may lack some."""


@dataclass(frozen=True)
class _Sheet:
    """Or a whole CSV file."""

    table: Table
    where: str
    rows: Batch
    positions: dict[str, int]
    """Of the export's columns that it has."""


def read_lines(source: Source, options: ReadOptions, book: RateBook) -> tuple[list[FileLine], list[str]]:
    """The lines of a CSV file or of every sheet that holds a table, and notes on how they were read."""
    unit = book.tariff.unit
    columns = [TABLE, *ROW_COLUMNS[0], *ROW_COLUMNS[1], GROUP, *([SCALE] if book.tariff.points else []), unit]
    tables, notes = _tables(source, options, columns, book)
    sheets = [_sheet(table, columns, where) for where, table in tables.items()]
    mark = options.decimal or _decimal_mark(sheets, unit)
    lines = []
    for sheet in sheets:
        if not options.decimal:
            _refuse_ambiguous_numbers(sheet, unit, mark)
        sheet.table.options = options.model_copy(update={"decimal": mark or "point"})
        lines += _lines(sheet, columns)
    return lines, notes


def stated_scale(source: Source, lines: Sequence[FileLine]) -> str | None:
    """A scorecard's `RateBook.rule`, if the file has it. An older workbook has it only above its calculator."""
    texts = [line[SCALE].text for line in lines]
    with suppress(TableError):
        texts += Table(source, ReadOptions(sheet=CALCULATOR, header_row=2)).header[:1]
    return next((tidy(text) for text in texts if "even odds" in text), None)


def _tables(
    source: Source, options: ReadOptions, columns: list[str], book: RateBook
) -> tuple[dict[str, Table], list[str]]:
    """Each by the words that name it in a message."""
    try:
        whole = Table(source, options, expected=columns)
    except TableError as error:
        if error.option != "sheet":
            raise
        whole = Table(source, options.model_copy(update={"sheet": BASE_SHEET}), expected=columns)
    if not whole.sheets:
        return {f"'{source.name}'": whole}, whole.notes

    tables, notes = {}, []
    for title in whole.sheets:
        if title in (CALCULATOR, WORKINGS, LEVELS):
            continue
        try:
            table = Table(source, options.model_copy(update={"sheet": title}), expected=columns)
        except TableError as error:
            if error.cause.endswith("is empty."):
                continue
            raise EditError(f"Sheet '{title}' cannot be read. {error}") from None
        if any(map(HeaderIndex(table.names).find, columns)):
            tables[f"Sheet '{title}'"] = table
        elif _is_rating_table(title, table, book):
            raise EditError(f"Sheet '{title}' {_NO_HEADER}")
        else:
            notes.append(f"The sheet '{title}' holds no rating table, and was not read.")
    return tables, notes


def _is_rating_table(title: str, table: Table, book: RateBook) -> bool:
    """Whether a sheet has a table's title, or a line with an input and a number."""
    if title in (BASE_SHEET, *(page.name for page in book.pages), *lookup_lines(book)):
        return True
    inputs = {fold(each.name) for each in book.inputs}
    first = next(table.batches(), table.no_records())
    rows = zip(*(column.text.fill_null("") for column in first.columns), strict=True)
    return any(inputs.intersection(map(fold, row)) and any(map(looks_numeric, row)) for row in (table.header, *rows))


def _sheet(table: Table, columns: list[str], where: str) -> _Sheet:
    header = HeaderIndex(table.names)
    found = {name: header.find(name) for name in columns}
    unit = columns[-1]
    for name, positions in found.items():
        if len(positions) > 1:
            raise EditError(f"{where} has the column '{name}' twice.")
    if not found[unit] and (found[TABLE] or not found[GROUP]):
        raise EditError(f"{where} has no column '{unit}'. Start from what 'tabserve export' writes for this model.")
    batches = []
    for batch in table.batches():
        batches.append(batch)
        if sum(map(len, batches)) > MOST_LINES:
            raise TooLarge(f"{where} has more than {MOST_LINES:,} lines, which is the limit.")
    rows = Batch.joined(batches) if batches else table.no_records()
    if table.has_title and not len(rows):  # sorting can put the header last
        raise EditError(f"{where} {_NO_HEADER}")
    # A cell holds 1.4 whether its format shows that or 140%.
    rows = replace(rows, columns=[replace(column, signs=None) for column in rows.columns])
    return _Sheet(table, where, rows, {name: positions[0] for name, positions in found.items() if positions})


def _written_numbers(sheet: _Sheet, unit: str) -> Iterator[tuple[int, pl.Series]]:
    """The position of each column of numbers, and its cells that are text."""
    for name, position in sheet.positions.items():
        written = sheet.rows.columns[position].written
        if name in (unit, *_EDGE_COLUMNS) and written is not None:
            yield position, written


def _decimal_mark(sheets: Sequence[_Sheet], unit: str) -> Decimal | None:
    """That of most numbers which can be read only one way. A sheet is too small to tell, so all have a say."""
    lead = 0
    for sheet in sheets:
        for _, written in _written_numbers(sheet, unit):
            point, comma = readable_marks(written)
            lead += int(point.sum()) - int(comma.sum())
    if lead:
        return "point" if lead > 0 else "comma"
    return "point" if any(sheet.table.habit.is_firm for sheet in sheets) else None


def _refuse_ambiguous_numbers(sheet: _Sheet, unit: str, mark: Decimal | None) -> None:
    """A wrong guess at 5,775 is a thousand times off, so it is read only where that is the file's decimal mark."""
    for position, written in _written_numbers(sheet, unit):
        for row in np.flatnonzero(np.logical_and(*readable_marks(written))).tolist():
            text = written[row].strip()
            if mark != ("comma" if "," in text else "point"):
                decimal = re.sub("[.,]", "," if mark == "comma" else ".", text) + ("" if mark else "0")
                raise EditError(
                    f"{_place(sheet, position, row)}: '{text}' {AMBIGUOUS_DECIMAL}. "
                    f"Write {decimal} or {re.sub('[.,]', '', text)}, or give the file's decimal mark with --decimal."
                )


def _place(sheet: _Sheet, position: int, row: int) -> str:
    return f"{sheet.where}, cell {get_column_letter(position + 1)}{sheet.rows.lines[row]}"


def _lines(sheet: _Sheet, columns: list[str]) -> list[FileLine]:
    table, where, whole, present = sheet.table, sheet.where, sheet.rows, sheet.positions
    if not len(whole):
        return []
    edges = [name for name in _EDGE_COLUMNS if name in present]
    numbers, hints = _parsed(table, whole, [name for name in (columns[-1], *edges) if name in present], "number")
    dates, _ = _parsed(table, whole, edges, "date")
    texts = {name: whole.columns[position].text.fill_null("").to_list() for name, position in present.items()}

    lines = []
    for row, number in enumerate(whole.lines.tolist()):
        line = {name: Entry(f"{where}, line {number}") for name in columns}
        for name, position in present.items():
            place = _place(sheet, position, row)
            value, date = (each[name][row] if name in each else math.nan for each in (numbers, dates))
            line[name] = Entry(place, texts[name][row].strip(), value, date, hints.get((row, name), ""))
        if not any(entry.text for entry in line.values()):
            continue
        if number in whole.faults:
            raise EditError(f"{where}, line {number}: {whole.faults[number]}")
        lines.append(line)
    return lines


def _parsed(
    table: Table, batch: Batch, names: list[str], kind: FieldType
) -> tuple[dict[str, list[float]], dict[tuple[int, str], str]]:
    """These columns as any table's would be read, and by row and column what was said of a cell that was refused."""
    if not names:
        return {}, {}
    fields = [Field(name=name, column=name, type=kind, optional=True, has_time=kind == "date") for name in names]
    rows = CheckedTable(fields, table).check(batch)
    hints = {}
    for row, problems in rows.problems.items():
        for problem in problems:
            if problem.loc:
                hints[row, str(problem.loc[0])] = problem.msg
    return dict(zip(names, np.transpose(rows.values).tolist(), strict=True)), hints
