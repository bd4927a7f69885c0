"""Finding where a table starts among a file's first rows, and whether it has a header."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from tabserve.common.names import fold, letters
from tabserve.fields.cells import GAPS
from tabserve.fields.times import parse_duration
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.parsing.dates import looks_like_date
from tabserve.tables.parsing.numbers import looks_numeric
from tabserve.tables.readers.records import Record, last_filled

_HEADER_DEPTH = 30
_RECORDS_COMPARED = 3
_YEAR = re.compile(r"(19|20)[0-9]{2}")


@dataclass(frozen=True)
class Layout:
    start: int
    """The position of the header, or of the first record, among the rows given."""
    has_header: bool
    width: int
    has_second_header: bool = False


def find_layout(head: Sequence[Record], expected: Collection[str], options: ReadOptions) -> Layout:
    """`head` is the first rows that have content; `expected` are column names that the caller hopes for."""
    rows = _Head(head, expected)
    if options.header_row:
        return rows.headed_by(0)
    layout = rows.layout(options.header)
    if (record := rows.record_above(layout)) is not None:
        raise TableError(
            f"The table seems to start on line {head[layout.start].line}, but line {head[record].line} above it holds "
            "a record. If the file has two tables, save each on its own.",
            "header_row",
        )
    return layout


class _Head:
    def __init__(self, head: Sequence[Record], expected: Collection[str]) -> None:
        self._head = head
        self._rows = [record.cells for record in head]
        # A number such as 9 is no evidence of a header.
        self._wanted = {letters(name) for name in expected if not looks_numeric(name)}
        # Later rows win a tie: the data is below any title.
        self._width = Counter(map(len, reversed(self._rows))).most_common(1)[0][0]
        later_half = self._rows[len(head) // 2 :]
        self._body = [row for row in later_half if len(row) == self._width]

    def layout(self, header: bool | None) -> Layout:
        first_data = self._first_data_row()
        if header is not False and (named := self._row_with_names(first_data)) is not None:
            return self.headed_by(named)
        if header is not False and first_data is not None and self._is_headed_by_years(first_data):
            return self.headed_by(first_data)
        if first_data is None:
            start = self._fullest(range(len(self._rows)))
            has_header = not self._recurs_below(start) if header is None else header
            return Layout(start, has_header, len(self._rows[start]))
        if header is not False and (above := self._header_above(first_data)) is not None:
            return self.headed_by(above)
        return Layout(first_data, bool(header), self._width)

    def headed_by(self, position: int) -> Layout:
        return Layout(position, True, len(self._rows[position]), self._is_second_header(position + 1))

    def record_above(self, layout: Layout) -> int | None:
        """A row that would be left out with the title, though it is more than an export's details."""
        start = self._rows[layout.start]
        for position, row in enumerate(self._rows[: layout.start]):
            numbers = [column for column, cell in enumerate(row) if looks_numeric(cell)]
            is_wide = _filled(row) > 2 and len(numbers) >= _filled(row) / 2
            if is_wide and len(numbers) > 1:
                return position
            if numbers and position and self._heads(self._rows[position - 1], numbers, start):
                return position
            if self._fits_under(start, position):
                return position
        return None

    def _fits_under(self, header: list[str], position: int) -> bool:
        """Whether the row is as wide as the header, with values where the table has them or the caller expects them."""
        row, width = self._rows[position], last_filled(header)
        # A sheet pads a label and its value to the table's width.
        is_detail = _filled(row) <= 2 and last_filled(row) < width
        if len(row) < width or is_detail or _filled(row) <= width / 2:
            return False
        expected = [cell for name, cell in zip(header, row, strict=False) if letters(name) in self._wanted]
        return _are_values(self._value_cells(position)) or any(map(_is_value, expected))

    def _heads(self, row: list[str], columns: list[int], header: list[str]) -> bool:
        """Whether the row is an earlier header of the same table, with a name above one of these columns."""
        shared = {column for column, cell in enumerate(row) if cell.strip() and cell in header}
        in_place = {column for column in shared if header[column : column + 1] == [row[column]]}
        return bool(in_place.intersection(columns)) or len(shared) > 1

    @cached_property
    def _value_columns(self) -> list[int]:
        """The columns that mostly hold numbers or dates."""
        sample = self._body[-20:]
        columns = []
        for column in range(self._width):
            if _are_values([row[column] for row in sample]):
                columns.append(column)
        return columns

    def _value_cells(self, position: int) -> list[str]:
        row = self._rows[position]
        return [row[column] for column in self._value_columns if column < len(row)]

    def _first_data_row(self) -> int | None:
        """The first row with numbers or dates in most of the columns that hold them further down."""
        fills = sorted(map(_filled, self._body))
        usual = fills[len(fills) // 2] if fills else 0
        for position, row in enumerate(self._rows):
            if _are_values(self._value_cells(position)) and _filled(row) > usual / 2:
                return position
        return None

    def _is_headed_by_years(self, position: int) -> bool:
        """Years that follow each other across the row, with no names of their own above them and none such below."""
        columns = _year_columns(self._rows[position])
        if not columns or any(_year_columns(row) for row in self._rows[position + 1 :][:_RECORDS_COMPARED]):
            return False
        above = self._rows[position - 1] if position else []
        return _filled([above[column] for column in columns if column < len(above)]) < len(columns)

    def _is_second_header(self, position: int) -> bool:
        """Units or codes under the names: words in several columns of numbers, and no number."""
        if position + 1 >= len(self._rows):
            return False
        cells = self._value_cells(position)
        has_word = any(fold(cell) not in GAPS for cell in cells)
        return has_word and _filled(cells) > 1 and not any(map(_is_value, cells))

    def _row_with_names(self, first_data: int | None) -> int | None:
        """The row that holds most of the expected names."""
        if not self._wanted:
            return None
        best, best_rank = None, (1, 0)
        depth = max(_HEADER_DEPTH, (first_data or 0) + 1)
        half_full = _filled(self._rows[-1]) / 2
        for position, row in enumerate(self._rows[:depth]):
            names = len(self._wanted.intersection(map(letters, row)))
            # An export's details, such as "Target,revenue", are narrower than the table that follows.
            is_detail = names == 1 and _filled(row) < half_full and len(row) != self._width
            rank = names, _filled(row)
            if rank > best_rank and not is_detail:
                best, best_rank = position, rank
        return best

    def _header_above(self, first_data: int) -> int | None:
        if not first_data:
            return None
        top = first_data - 1
        while top and self._head[top - 1].next_line == self._head[top].line:
            top -= 1
        best = self._fullest(range(top, first_data))
        if best + 1 < first_data and self._is_second_header(best + 1):
            best = max(best, best + 1, key=lambda position: _wordiness(self._rows[position]))
        names, record = self._rows[best], self._rows[first_data]
        is_title = _filled(names) * 2 <= _filled(record) and len(names) != len(record)
        is_padded_title = _filled(names) == 1 and _filled(record) > 2
        return None if is_title or is_padded_title else best

    def _fullest(self, candidates: range) -> int:
        """The first candidate that is nearly as full as any."""
        fills = {position: _filled(self._rows[position]) for position in candidates}
        enough = 0.75 * max(fills.values())
        return next(position for position, fill in fills.items() if fill >= enough)

    def _recurs_below(self, start: int) -> bool:
        """In a table of words only, a record's cells come up again in their columns, and a header's do not."""
        below = {pair for row in self._rows[start + 1 :] for pair in enumerate(row)}
        recurring = below.intersection(enumerate(self._rows[start]))
        return len(recurring) > len(self._rows[start]) / 2


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell) or parse_duration(cell) is not None


def _year_columns(row: list[str]) -> list[int]:
    """The first three neighbouring cells that count years up or down."""
    years = [int(cell) if _YEAR.fullmatch(cell.strip()) else 0 for cell in row]
    for start in range(len(years) - 2):
        first, second, third = years[start : start + 3]
        if first and second - first == third - second and abs(second - first) == 1:
            return [start, start + 1, start + 2]
    return []


def _are_values(cells: list[str]) -> bool:
    filled = [cell for cell in cells if fold(cell) not in GAPS]
    return sum(map(_is_value, filled)) > len(filled) / 2


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _wordiness(row: list[str]) -> tuple[int, int]:
    """Names differ from each other, and have more letters than codes or units do."""
    names = set(filter(str.strip, row))
    return len(names), sum(map(str.isalpha, "".join(names)))
