"""Scoring a file: every row comes back in order with its own cells, a chunk at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO

import polars as pl

from tabserve.common.errors import Problem
from tabserve.fields.cells import Unreadable
from tabserve.fields.field import Field
from tabserve.fields.headers import match_header
from tabserve.fields.rows import Rows
from tabserve.fields.validation import Cells
from tabserve.model.predictions import Predictions
from tabserve.store.stored import StoredModel
from tabserve.tables.formats import Formats
from tabserve.tables.numbers import is_gap
from tabserve.tables.options import ReadOptions
from tabserve.tables.scored import added_names
from tabserve.tables.source import Source
from tabserve.tables.table import Chunk, Table
from tabserve.tables.writing import write_header, write_rows


@dataclass
class Tally:
    rows: int = 0
    failed: int = 0
    first_error: str | None = None


class FileScoring:
    """Construction reads the file through once, so a file that must be refused is refused before any output."""

    def __init__(
        self,
        model: StoredModel,
        source: Source,
        options: ReadOptions,
        *,
        explain: bool = False,
        prefix: str = "",
        score: Callable[[Rows], Predictions] | None = None,
        check_size: Callable[[int, int], None] = lambda rows, columns: None,
    ) -> None:
        self._model = model
        self._fields = {field.name: field for field in model.manifest.fields}
        expected = [name for field in model.manifest.fields for name in (field.column, field.name)]
        self.table = Table(source, options, expected=expected, columns=model.manifest.table.columns)
        self._positions = match_header([f for f in model.fields if f.is_read], self.table.names)
        self._added = added_names(model, self.table.names, explain=explain, prefix=prefix)
        self._score = score or partial(model.score, explain=explain)
        self._formats = Formats(self.table)
        for chunk in self.table.chunks():
            self._formats.add(chunk)
            check_size(self._formats.rows, len(self.table.names))
        self.rows = self._formats.rows
        for name, column in self._positions.items():
            self._cells(self._fields[name], column, pl.Series(dtype=pl.String))  # raises if the format is ambiguous

    def write(self, out: IO[bytes], progress: Callable[[int], None] = lambda rows: None) -> Tally:
        tally = Tally()
        write_header(out, [*self.table.header, *self._added])
        for chunk in self.table.chunks():
            self._write_chunk(out, chunk, tally)
            progress(tally.rows)
        return tally

    def _write_chunk(self, out: IO[bytes], chunk: Chunk, tally: Tally) -> None:
        columns = {
            name: self._cells(self._fields[name], column, chunk.columns[column])
            for name, column in self._positions.items()
        }
        checked = self._model.check.columns(columns, len(chunk.lines))
        checked.problems |= {row: [Problem("bad_row", (), fault)] for row, fault in chunk.faults.items()}
        added = [
            pl.Series(cells.tolist(), dtype=pl.String) if cells.dtype == object else pl.Series(cells)
            for cells in self._score(checked).table().values()
        ]
        write_rows(out, [*chunk.columns, *added])
        tally.rows += len(chunk.lines)
        tally.failed += len(checked.problems)
        if checked.problems and tally.first_error is None:
            row = min(checked.problems)
            tally.first_error = f"line {chunk.lines[row]}: {checked.problems[row][0].msg}"

    def _cells(self, field: Field, column: int, cells: pl.Series) -> Cells:
        """The column as a request would send it."""
        if field.type == "date":
            dates = self._formats.dates(column, cells)
            return [
                date or (None if gap else text) for date, gap, text in zip(dates, is_gap(cells), cells, strict=True)
            ]
        if field.type == "category":
            return cells.to_list()
        if field.type == "flag":
            return cells.set(is_gap(cells), None).str.replace(r"^([01]),0+$", "$1").to_list()
        numbers = self._formats.numbers(column, cells)
        if not numbers.null_count():
            return numbers.to_numpy()
        return [
            number if number is not None or gap else Unreadable(text)
            for number, gap, text in zip(numbers, is_gap(cells), cells, strict=True)
        ]
