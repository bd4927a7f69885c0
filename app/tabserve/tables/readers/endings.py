"""What a text file or a sheet may have below its last record."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.names import fold
from tabserve.tables.parsing.numbers import OTHER_MARK, looks_numeric, read_amounts
from tabserve.tables.readers.batch import Batch

FOOTER_FAULT = "This line is a total or a footnote, not a record."

_FOOTER_ROWS = 5
_MOST_HELD_CELLS = 5_000_000
_TOTALS = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|合計|总计|합계|총계|итого) ?:?( ?\(.*)?")


def with_ending_marked(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same records, with a fault for each line of a footer, and without the empty rows at the very end."""
    held: list[Batch] = []
    held_cells = 0
    for batch in filter(len, batches):
        if held_cells > _MOST_HELD_CELLS or np.count_nonzero(~batch.empty_rows()) > _FOOTER_ROWS:
            yield from held
            held, held_cells = [], 0
        held.append(batch)
        held_cells += len(batch) * len(batch.columns)
    if not held:
        return
    last = Batch.joined(held) if len(held) > 1 else replace(held[0], faults=dict(held[0].faults))
    has_fault = np.isin(last.lines, list(last.faults))  # such a row may have all its cells beyond the header
    filled = np.flatnonzero(~last.empty_rows() | has_fault)
    end = filled.max(initial=-1) + 1
    if len(last.columns) > 1 and end < len(last):  # a spreadsheet saves formatted rows below a table as bare separators
        last = last.take(slice(end))
    for row in reversed(filled[2:][-_FOOTER_ROWS:].tolist()):
        if not _is_footer(last, row):
            break
        last.faults[int(last.lines[row])] = FOOTER_FAULT
    yield last


def _is_footer(batch: Batch, row: int) -> bool:
    """A total, or a line such as "Source: ..." or "(120 rows affected)"."""
    cells = [column.take(slice(row, row + 1)).text.item() for column in batch.columns]
    filled = [position for position, cell in enumerate(cells) if cell.strip()]
    if not filled:
        return False
    text = cells[filled[0]]
    stands_out = batch.lines[row] in batch.faults or len(cells) > 2
    is_note = filled == [0] and stands_out and not looks_numeric(text)
    if not (is_note or _TOTALS.fullmatch(fold(text))):
        return False
    may_be_a_name = fold(text) == "total" and len(filled) == len(cells)
    if may_be_a_name and _is_no_sum(batch.take(slice(row + 1))):
        return False
    return bool((batch.columns[filled[0]].text == text).sum() == 1)


def _is_no_sum(batch: Batch) -> bool:
    """Whether the last row has numbers, each too small to be its column's sum under either decimal mark."""
    readings = []
    for cells in batch.columns:
        readings += [read_amounts(cells, mark).values for mark in OTHER_MARK]
    numeric = [values for values in readings if not np.isnan(values[-1])]
    return bool(numeric) and all(_is_below_sum(values[-1], values[:-1]) for values in numeric)


def _is_below_sum(number: float, above: Floats) -> bool:
    """`above` is `[rows]`, and may be only the end of the column."""
    return bool((above > number).any() and not (above < 0).any())
