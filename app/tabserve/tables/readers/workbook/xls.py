"""A workbook of Excel 2003 or before."""

from __future__ import annotations

import io
from collections.abc import Iterator

import numpy as np
import xlrd

from tabserve.tables.readers.source import Source
from tabserve.tables.readers.workbook.book import Block, Merge, SheetEntry
from tabserve.tables.readers.workbook.number_formats import meaning_of, typed_number


class XlsBook:
    def __init__(self, source: Source) -> None:
        with source.open() as file:
            content = file.read()
        self._book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
        self.sheets = [SheetEntry(sheet.name, sheet.name, not sheet.visibility) for sheet in self._book.sheets()]
        defined = {number: own.format_str for number, own in self._book.format_map.items() if own.format_str}
        is_1904 = bool(self._book.datemode)
        styles = enumerate(self._book.xf_list)  # programs that write the oldest formats often leave them out
        self._meanings = {place: meaning_of(style.format_key, defined, is_1904=is_1904) for place, style in styles}

    def blocks(self, sheet: SheetEntry) -> Iterator[Block]:
        own = self._book.sheet_by_name(sheet.place)
        lines: list[int] = []
        columns: list[int] = []
        values: list[object] = []
        for line, row in enumerate(own.get_rows(), 1):
            lines += [line] * len(row)
            columns += range(len(row))
            values += map(self._value, row)
        hidden = [row + 1 for row, about in own.rowinfo_map.items() if about.hidden]
        merges = [Merge(range(top + 1, end + 1), range(left, right)) for top, end, left, right in own.merged_cells]
        codes = np.arange(len(values))
        yield Block(np.array(lines, dtype=np.int64), np.array(columns, dtype=np.int64), codes, values, hidden, merges)

    def _value(self, cell: xlrd.sheet.Cell) -> object:
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            return typed_number(cell.value, self._meanings.get(cell.xf_index))
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return cell.value or None
