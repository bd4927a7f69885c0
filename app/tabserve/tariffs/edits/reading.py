"""Reading the lines of an exported rating table back, from a file that people have edited."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from openpyxl.utils import get_column_letter

from tabserve.common.errors import TabserveError, TooLarge, shorten
from tabserve.common.names import HeaderIndex
from tabserve.fields.field import Field, FieldType
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve.tariffs.book import GROUP
from tabserve.tariffs.export.calculator import CALCULATOR, LEVELS, WORKINGS
from tabserve.tariffs.export.workbook import BASE_SHEET
from tabserve.tariffs.lines import ROW_COLUMNS, TABLE

MOST_LINES = 200_000
_EDGE_COLUMNS = [name for names in ROW_COLUMNS for name in names[1:3]]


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


def read_lines(source: Source, options: ReadOptions, unit: str) -> tuple[list[FileLine], list[str]]:
    """The lines of a CSV file or of every sheet that holds a table, and notes on how they were read."""
    columns = [TABLE, *ROW_COLUMNS[0], *ROW_COLUMNS[1], GROUP, unit]
    try:
        whole = Table(source, options, expected=columns)
    except TableError as error:
        if error.option != "sheet":
            raise
        whole = Table(source, options.model_copy(update={"sheet": BASE_SHEET}), expected=columns)
    if not whole.sheets:
        return _lines(whole, columns, f"'{source.name}'"), whole.notes

    lines, notes = [], []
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
            lines += _lines(table, columns, f"Sheet '{title}'")
        else:
            notes.append(f"The sheet '{title}' holds no rating table, and was not read.")
    return lines, notes


def _lines(table: Table, columns: list[str], where: str) -> list[FileLine]:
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
    if not batches:
        return []

    whole = Batch.joined(batches)
    present = {name: positions[0] for name, positions in found.items() if positions}
    edges = [name for name in _EDGE_COLUMNS if name in present]
    numbers, hints = _parsed(table, whole, [name for name in (unit, *edges) if name in present], "number")
    dates, _ = _parsed(table, whole, edges, "date")
    texts = {name: whole.columns[position].text.fill_null("").to_list() for name, position in present.items()}

    lines = []
    for row, number in enumerate(whole.lines.tolist()):
        line = {name: Entry(f"{where}, line {number}") for name in columns}
        for name, position in present.items():
            place = f"{where}, cell {get_column_letter(position + 1)}{number}"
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
