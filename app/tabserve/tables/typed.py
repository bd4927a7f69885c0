"""Formats that store typed cells: xlsx and Parquet."""

from __future__ import annotations

import re
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import datetime, time
from itertools import islice
from typing import Any

import polars as pl

from tabserve.common.errors import TabserveError, listing
from tabserve.common.figures import plain
from tabserve.common.names import fold
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.records import Record, Records
from tabserve.tables.source import Source

_EXPANSION = 8  # these formats are compressed, and their content is often larger than the same table as CSV
_LAST_SHEET_ROW = 2**20

warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")  # about styles and other parts left unread


@contextmanager
def _reading(source: Source, kind: str) -> Iterator[None]:
    """A damaged file can fail anywhere inside its library, with any exception."""
    try:
        yield
    except TabserveError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise TableError(f"'{source.name}' cannot be read as {kind} ({cause}).") from None


def xlsx_records(source: Source, options: ReadOptions) -> Records:
    with _workbook(source) as book:
        sheets = [sheet.title for sheet in book.worksheets]
        if options.sheet is None:
            filled = [s.title for s in book.worksheets if s.sheet_state == "visible" and _holds_a_table(s)] or sheets[
                :1
            ]
        else:
            filled = [title for title in sheets if fold(title) == fold(options.sheet)]
    if len(filled) != 1:
        cause = "several sheets with tables" if filled else f"no sheet '{options.sheet}'"
        raise TableError(
            f"'{source.name}' has {cause}. Choose one with --sheet (over HTTP ?sheet=): {listing(filled or sheets)}."
        )

    def read() -> Generator[Record, None, None]:
        with _workbook(source) as book:
            for line, row in enumerate(_sheet_rows(book[filled[0]]), 1):
                yield line, [_cell_text(cell) for cell in row]

    return Records(read, ragged=True)


@contextmanager
def _workbook(source: Source) -> Iterator[Any]:
    import openpyxl  # slow to import, and most tables are not workbooks

    with source.open() as file, _reading(source, "an xlsx workbook"):
        source.check_size(sum(part.file_size for part in zipfile.ZipFile(file).infolist()), _EXPANSION)
        yield openpyxl.load_workbook(file, read_only=True, data_only=True)


def _sheet_rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # some programs state them wrongly
    return islice(sheet.iter_rows(), _LAST_SHEET_ROW)


def _holds_a_table(sheet: Any) -> bool:
    """Notes and cover sheets rarely have two rows of two cells, one of them not text."""
    rows = [[cell.value for cell in row if cell.value is not None] for row in islice(_sheet_rows(sheet), 100)]
    wide = [row for row in rows if len(row) > 1]
    return len(wide) > 10 or (len(wide) > 1 and any(not isinstance(cell, str) for row in wide for cell in row))


def _cell_text(cell: Any) -> str:
    """Percentages and zero-padded codes are read as shown, which is how the same sheet would be saved as CSV."""
    value = cell.value
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    style = cell.number_format
    if re.search("[0#] ?%", style):
        return f"{value * 100:.15g}%"
    return str(plain(value)).zfill(len(style) if set(style) == {"0"} else 0)


def parquet_records(source: Source) -> Records:
    def read() -> Generator[Record, None, None]:
        with source.open() as file, _reading(source, "Parquet"):
            scan = pl.scan_parquet(file, low_memory=True)
            names = scan.collect_schema().names()
            source.check_size(scan.select(pl.len()).collect().item() * len(names))
            yield 1, names
            line, size = 2, 0
            for batch in scan.select(pl.all().cast(pl.String).fill_null("")).collect_batches(chunk_size=10_000):
                size += sum(int(column.str.len_bytes().cast(pl.Int64).sum()) for column in batch)
                source.check_size(size, _EXPANSION)
                yield from enumerate(map(list, batch.iter_rows()), line)
                line += len(batch)

    return Records(read, named=True)
