"""Finding where a table starts among a file's first rows, and whether it has a header."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tabserve.common.names import fold, letters
from tabserve.fields.cells import GAPS
from tabserve.tables.dates import looks_like_date
from tabserve.tables.numbers import looks_numeric
from tabserve.tables.records import Record


@dataclass(frozen=True)
class Layout:
    start: int
    """The position of the header, or of the first data row, among the rows given."""
    has_header: bool
    width: int


def find_layout(records: Sequence[Record], expected: Collection[str], header: bool | None) -> Layout:
    """`records` are the first rows that are not blank; `expected` are column names that the caller hopes for."""
    rows = [cells for _, cells in records]
    # Later rows win a tie: the data is below any title.
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    first_data = _first_data_row(rows, width)
    if header is not False:
        named = _row_with_names(rows, expected, first_data)
        if named is not None:
            return Layout(named, True, len(rows[named]))
    if first_data is None:
        start = _fullest(rows, range(len(rows)))
        return Layout(start, not _recurs_below(rows, start) if header is None else header, len(rows[start]))
    above = _header_above(records, first_data)
    if above is not None and header is not False:
        return Layout(above, True, len(rows[above]))
    return Layout(first_data, bool(header), width)


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell)


def _filled(row: list[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _fullest(rows: list[list[str]], candidates: Sequence[int]) -> int:
    """The first candidate that is nearly as full as any."""
    most = max(_filled(rows[i]) for i in candidates)
    return next(i for i in candidates if _filled(rows[i]) >= 0.75 * most)


def _first_data_row(rows: list[list[str]], width: int) -> int | None:
    """The first row with numbers or dates in most of the columns that hold them further down."""
    body = [row for row in rows[len(rows) // 2 :] if len(row) == width]
    value_columns = []
    for column in range(width):
        cells = [row[column] for row in body[-20:] if fold(row[column]) not in GAPS]
        if cells and sum(map(_is_value, cells)) > len(cells) / 2:
            value_columns.append(column)
    usual = sorted(map(_filled, body))[len(body) // 2] if body else 0
    for position, row in enumerate(rows):
        cells = [row[column] for column in value_columns if column < len(row) and fold(row[column]) not in GAPS]
        if cells and sum(map(_is_value, cells)) > len(cells) / 2 and _filled(row) > usual / 2:
            return position
    return None


def _row_with_names(rows: list[list[str]], expected: Collection[str], first_data: int | None) -> int | None:
    """The row that holds most of the expected names. A number such as 9 is no evidence of a header."""
    wanted = {letters(name) for name in expected if not looks_numeric(name)}
    candidates = rows[:30] if first_data is None else rows[: max(first_data + 1, 30)]
    ranks = [(len(wanted.intersection(map(letters, row))), _filled(row)) for row in candidates] if wanted else []
    # An export's details, such as "Target,revenue", are narrower than the table that follows.
    ranks = [rank if rank[0] > 1 or rank[1] * 2 >= _filled(rows[-1]) else (0, 0) for rank in ranks]
    return ranks.index(max(ranks)) if ranks and max(ranks)[0] else None


def _header_above(records: Sequence[Record], first_data: int) -> int | None:
    rows = [cells for _, cells in records]
    block = list(range(first_data))[-1:]
    while block and block[0] > 0 and records[block[0] - 1][0] == records[block[0]][0] - 1:
        block.insert(0, block[0] - 1)
    if not block:
        return None
    best = _fullest(rows, block)
    is_title = _filled(rows[best]) * 2 <= _filled(rows[first_data]) and len(rows[best]) != len(rows[first_data])
    is_padded_title = _filled(rows[best]) == 1 and _filled(rows[first_data]) > 2
    return None if is_title or is_padded_title else best


def _recurs_below(rows: list[list[str]], start: int) -> bool:
    """In a table of words only, a data row's cells come up again in their columns, and a header's do not."""
    repeats = [any(row[i : i + 1] == [cell] for row in rows[start + 1 :]) for i, cell in enumerate(rows[start])]
    return sum(repeats) > len(repeats) / 2
