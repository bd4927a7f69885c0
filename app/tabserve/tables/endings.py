"""What a text file or a sheet may have below its last record."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

import numpy as np

from tabserve.common.names import fold
from tabserve.tables.batch import Batch
from tabserve.tables.numbers import looks_numeric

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
    last = Batch.joined(held)
    filled = np.flatnonzero(~last.empty_rows())
    if len(last.columns) > 1:  # a spreadsheet saves the formatted rows below its table as bare separators
        last = last.take(slice(filled.max(initial=-1) + 1))
    for row in reversed(filled[2:][-_FOOTER_ROWS:].tolist()):
        if not _is_footer(last, row):
            break
        last.faults[int(last.lines[row])] = FOOTER_FAULT
    yield last


def _is_footer(batch: Batch, row: int) -> bool:
    """A total, or a line such as "Source: ..." or "(120 rows affected)"."""
    cells = [column.take(slice(row, row + 1)).text.item() for column in batch.columns]
    filled = [position for position, cell in enumerate(cells) if cell.strip()]
    text = cells[filled[0]]
    stands_out = batch.lines[row] in batch.faults or len(cells) > 2
    is_note = filled == [0] and stands_out and not looks_numeric(text)
    if not (is_note or _TOTALS.fullmatch(fold(text))):
        return False
    return bool((batch.columns[filled[0]].text == text).sum() == 1)
