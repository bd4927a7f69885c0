"""The one reader: any supported file or data frame as a header and batches of typed cells."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tabserve.common.errors import listing
from tabserve.common.names import tidy
from tabserve.tables.options import MAX_COLUMNS, ReadOptions, TableError, check_width
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.parsing.numbers import FIRM_POINT
from tabserve.tables.readers.batch import Batch, batch_rows
from tabserve.tables.readers.endings import FOOTER_FAULT, with_ending_marked
from tabserve.tables.readers.joins import refuse_reordered_header
from tabserve.tables.readers.layout import find_layout
from tabserve.tables.readers.records import Grid, last_filled
from tabserve.tables.readers.signatures import Format, format_of
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.text import TextGrid

# Each is imported only for a file of its kind, since their libraries are slow to load or optional.
if TYPE_CHECKING:
    from tabserve.tables.readers.parquet.parts import ParquetParts
    from tabserve.tables.readers.statistical import StatisticalFile

SECOND_HEADER_FAULT = "This line is a second row of the header, not a record."
NOT_RECORDS = (FOOTER_FAULT, SECOND_HEADER_FAULT)

_HEAD_ROWS = 100
_FIRST_RECORD = 2  # as if the header were line 1


class Table:
    """`source` is a `Source` or a data frame.

    `expected` names help to find the header. `columns` names the columns of a file that has none.
    """

    def __init__(
        self,
        source: object,
        options: ReadOptions | None = None,
        *,
        expected: Collection[str] = (),
        columns: Sequence[str] = (),
    ) -> None:
        self.options = options or ReadOptions()
        self.name = source.name if isinstance(source, Source) else "the frame"
        self.format: Format = format_of(source) if isinstance(source, Source) else "frame"
        self.habit = FIRM_POINT
        self.has_header = True
        self.has_title = False
        """Whether something above the header is left out."""
        self.notes: list[str] = []
        self.sheets: list[str] = []
        """Of a workbook, the titles of all."""
        self.rough_rows = source.rough_lines() if isinstance(source, Source) and self.format == "text" else 0
        """About how many records there are, where that shows without reading them all. Otherwise 0."""
        self.header: list[str]
        self._read: Callable[[], Iterator[Batch]]
        self._schema: Any = None
        if not isinstance(source, Source):
            self._open_frame(source)
        elif self.format in ("text", "xlsx", "xls"):
            self._open_grid(_grid(source, self.format, self.options, expected), expected, columns)
        else:
            self._open_typed(_typed_file(source, self.format, self.options))
        check_width(self.name, len(self.header))
        self.names = [tidy(name) or f"column_{number}" for number, name in enumerate(self.header, 1)]
        if not self.has_header:
            self.notes.append(f"The file has no header, so its columns are {listing(self.names, most=4)}.")

    def batches(self) -> Iterator[Batch]:
        """Every record, in order. Each call starts afresh."""
        for batch in self._read():
            yield from batch.pieces(batch_rows(len(self.header)))

    def no_records(self) -> Batch:
        """Its columns without any row, in their own types where the format declares them."""
        stored = None if self._schema is None else self._schema.empty_table()
        return Batch(np.arange(0), [TypedCells.of(pl.Series(dtype=pl.String))] * len(self.header), stored=stored)

    def _open_frame(self, frame: object) -> None:
        from tabserve.tables.readers.frame_cells import frame_cells, frame_header  # slow to import

        self.header = frame_header(frame)
        if not self.header:
            raise TableError("The frame has no columns.")
        columns = frame_cells(frame, range(len(self.header)))
        whole = Batch(_FIRST_RECORD + np.arange(len(columns[0])), columns)
        self._read = lambda: iter([whole])

    def _open_typed(self, file: ParquetParts | StatisticalFile) -> None:
        self.header, self.notes, self._schema = file.schema.names, file.notes, file.schema
        self.rough_rows = file.rows
        self._read = lambda: file.batches(_FIRST_RECORD)

    def _open_grid(self, grid: Grid, expected: Collection[str], columns: Sequence[str]) -> None:
        self.sheets = grid.sheets
        header_row = self.options.header_row
        head = grid.head(header_row or 1, _HEAD_ROWS)
        if header_row and not (head and head[0].line == header_row):
            raise TableError(f"Line {header_row} of '{self.name}' is empty.", "header_row")
        if not head:
            raise TableError(f"'{self.name}' is empty.")
        widest = max(last_filled(record.cells) for record in head)
        check_width(self.name, widest)
        for record in head:
            if len(record.cells) > MAX_COLUMNS:
                del record.cells[widest:]

        layout = find_layout(head, expected, self.options)
        first = head[layout.start]
        self.habit, self.notes, self.has_header = grid.habit, grid.notes, layout.has_header
        self.header = first.cells if layout.has_header else _default_names(layout.width, columns)
        self.has_title = bool(layout.start) or (header_row or 1) > 1
        if layout.start:
            self.notes.append(f"The table starts on line {first.line}; what stands above it is left out.")
        first_record = first.next_line if layout.has_header else first.line
        second_header = head[layout.start + 1].line if layout.has_second_header else None
        may_be_joined = layout.has_header

        def read() -> Iterator[Batch]:
            nonlocal may_be_joined
            for batch in with_ending_marked(grid.batches(first_record, self.header)):
                if may_be_joined:
                    refuse_reordered_header(batch, self.header)
                if second_header is not None and second_header in batch.lines:
                    batch.faults[second_header] = SECOND_HEADER_FAULT
                yield batch
            may_be_joined = False  # one whole reading has shown it

        self._read = read


def _grid(source: Source, kind: Format, options: ReadOptions, expected: Collection[str]) -> Grid:
    source.check_expansion()
    if kind == "text":
        return TextGrid(source, options, expected)
    from tabserve.tables.readers.workbook.grid import SheetGrid
    from tabserve.tables.readers.workbook.xlsx import XlsxBook

    if kind == "xlsx":
        return SheetGrid(source, XlsxBook, options, expected)
    with _optional_format(source, "an old or password-protected Excel file"):
        from tabserve.tables.readers.workbook.xls import XlsBook
    return SheetGrid(source, XlsBook, options, expected)


def _typed_file(source: Source, kind: Format, options: ReadOptions) -> ParquetParts | StatisticalFile:
    if kind == "Parquet":
        from tabserve.tables.readers.parquet.parts import ParquetParts

        return ParquetParts(source)
    with _optional_format(source, f"a {kind} file"):
        from tabserve.tables.readers.statistical import StatisticalFile
    return StatisticalFile(source, kind, options.encoding)


@contextmanager
def _optional_format(source: Source, described: str) -> Iterator[None]:
    """Their libraries put no limit on what a file decodes to, so uploads are refused."""
    if source.max_bytes is not None:
        raise TableError(
            f"'{source.name}' is {described}. Save it as CSV, xlsx or Parquet, or score it with 'tabserve predict'."
        )
    try:
        yield
    except ModuleNotFoundError:
        raise TableError(
            f"'{source.name}' is {described}. To read it, install the extra tabserve[formats]: "
            "in the project's folder, pip install '.[formats]'."
        ) from None


def _default_names(width: int, columns: Sequence[str]) -> list[str]:
    if len(columns) == width:
        return list(columns)
    return [f"column_{number}" for number in range(1, width + 1)]
