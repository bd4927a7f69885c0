"""The one reader: any supported file as a header and chunks of text cells."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import polars as pl

from tabserve.common.errors import TooLarge, listing
from tabserve.common.names import fold, tidy
from tabserve.tables.layout import Layout, find_layout
from tabserve.tables.numbers import looks_numeric
from tabserve.tables.options import MAX_COLUMNS, ReadOptions, TableError
from tabserve.tables.records import Record, Records
from tabserve.tables.source import Source
from tabserve.tables.text import text_records
from tabserve.tables.typed import parquet_records, xlsx_records

_HEAD_ROWS = 100
_CHUNK_CELLS = 200_000
_FOOTER_ROWS = 5
_TOTALS = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|合計|总计|합계|총계|итого) ?:?( ?\(.*)?")
FOOTER_FAULT = "This line is a total or a footnote, not a record."


@dataclass
class Chunk:
    lines: list[int]
    columns: list[pl.Series]
    faults: dict[int, str]
    """Rows, by position in the chunk, whose cells cannot be trusted to be in their columns."""


class Table:
    """`expected` names help to find the header. `columns` names the columns of a file that has none."""

    def __init__(
        self,
        source: Source,
        options: ReadOptions | None = None,
        *,
        expected: Collection[str] = (),
        columns: Sequence[str] = (),
    ) -> None:
        self.source = source
        self.options = options or ReadOptions()
        self._records = _open_records(source, self.options)
        self.delimiter = self._records.delimiter
        with closing(self._records.read()) as records:
            head = list(islice(filter(_has_content, records), _HEAD_ROWS))
        if not head:
            raise TableError(f"'{source.name}' is empty.")
        layout = self._layout(head, expected)
        self.has_header = layout.has_header
        self._skipped = layout.start + layout.has_header
        first_line, first_cells = head[layout.start]
        self.header = first_cells if layout.has_header else _default_names(layout.width, columns)
        self.names = [tidy(name) or f"column_{n}" for n, name in enumerate(self.header, 1)]
        self.notes = list(self._records.notes)
        if layout.start:
            self.notes.append(f"The table starts on line {first_line}; what stands above it is left out.")
        if not layout.has_header:
            self.notes.append(f"The file has no header, so its columns are {listing(self.names, most=4)}.")

    def chunks(self) -> Iterator[Chunk]:
        size = max(1000, _CHUNK_CELLS // max(len(self.names), 10))
        with closing(self._records.read()) as records:
            rows = islice(filter(_has_content, records), self._skipped, None)
            batch = list(islice(rows, size))
            while batch:
                following = list(islice(rows, size))
                if len(following) < _FOOTER_ROWS:
                    batch, following = batch + following, []
                chunk = self._chunk(batch)
                if not following:
                    _mark_footer(chunk, [cells for _, cells in batch[-_FOOTER_ROWS:]])
                yield chunk
                batch = following

    def _layout(self, head: list[Record], expected: Collection[str]) -> Layout:
        widest = max(_last_filled(cells) for _, cells in head)
        if widest > MAX_COLUMNS:
            raise TooLarge(f"'{self.source.name}' has {widest:,} columns; the limit is {MAX_COLUMNS:,}.")
        for _, cells in head:
            if self._records.ragged or len(cells) > MAX_COLUMNS:
                cells[:] = _resized(cells, widest)
        if self._records.named:
            return Layout(0, True, len(head[0][1]))
        if self.options.header_row:
            for position, (line, cells) in enumerate(head):
                if line == self.options.header_row:
                    return Layout(position, True, len(cells))
            raise TableError(f"'{self.source.name}' has no header on line {self.options.header_row}.")
        return find_layout(head, expected, self.options.header)

    def _chunk(self, batch: list[Record]) -> Chunk:
        width, named = len(self.header), _last_filled(self.header)
        faults = {}
        for position, (line, cells) in enumerate(batch):
            if len(cells) == width:
                continue
            count = f"Line {line} has {len(cells)} cells where the table has {width} columns"
            if _last_filled(cells) > width:
                faults[position] = f"{count}; the extra ones are: {', '.join(cells[width:])}"
            elif len(cells) < named and not self._records.ragged:
                faults[position] = f"{count}."
            cells[:] = _resized(cells, width)
        lines, rows = zip(*batch, strict=True)
        columns = [pl.Series(str(n), cells, pl.String) for n, cells in enumerate(zip(*rows, strict=True))]
        return Chunk(list(lines), columns, faults)


def _open_records(source: Source, options: ReadOptions) -> Records:
    with source.open() as file:
        magic = file.read(4)
    if magic == b"PK\x03\x04":
        return xlsx_records(source, options)
    if magic == b"\xd0\xcf\x11\xe0":
        raise TableError(f"'{source.name}' is an old or password-protected Excel file. Save it as xlsx or CSV.")
    return parquet_records(source) if magic == b"PAR1" and _is_binary(source) else text_records(source, options)


def _is_binary(source: Source) -> bool:
    """A text file may begin with a column named PAR1, but holds no NUL."""
    with source.open() as file:
        return b"\0" in file.read(1000)


def _default_names(width: int, columns: Sequence[str]) -> list[str]:
    return list(columns) if len(columns) == width else [f"column_{n}" for n in range(1, width + 1)]


def _has_content(record: Record) -> bool:
    return any(map(str.strip, record[1]))


def _last_filled(cells: list[str]) -> int:
    return next((len(cells) - n for n, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def _resized(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def _mark_footer(chunk: Chunk, last_rows: list[list[str]]) -> None:
    """Totals, and lines such as "Source: ..." or "(120 rows affected)", at the very end of a table."""
    for row, cells in zip(range(len(chunk.lines) - 1, 1, -1), reversed(last_rows), strict=False):
        filled = [(position, cell) for position, cell in enumerate(cells) if cell.strip()]
        position, text = filled[0] if filled else (0, "")
        is_note = (
            len(filled) == 1 and position == 0 and (row in chunk.faults or len(cells) > 2) and not looks_numeric(text)
        )
        if not (is_note or _TOTALS.fullmatch(fold(text))) or (chunk.columns[position] == text).sum() > 1:
            return
        chunk.faults[row] = FOOTER_FAULT
