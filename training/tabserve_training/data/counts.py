"""A table whose rows each stand for several identical cases."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tabserve.tables.options import TableError
from tabserve_training.data.columns import RawTable

# What a few GB of memory hold.
_MOST_CASES = 5_000_000
_MOST_CELLS = 50_000_000


def written_out(table: RawTable, count: str | None) -> RawTable:
    """A row for each case, on the line that it came from, so that nothing later needs to know of counts."""
    if not count:
        return table
    column = table.require("count column", count)
    counts = column.numbers
    if len(unusable := np.flatnonzero(~(counts >= 0) | (counts != np.floor(counts)))):
        raise TableError(
            f"Every row needs a whole count of 0 or more, but '{column.name}' holds {column.cite(unusable)}. "
            "For a sampling weight, pass --weight in place of --count."
        )
    if not counts.any():
        raise TableError(f"'{column.name}' is 0 in every row, so '{table.name}' has no cases.")
    refuse_too_many(column.name, counts.sum(), table.rows, len(table.columns))
    rows = np.repeat(np.arange(table.rows), counts.astype(int))
    note = f"By '{column.name}', the table's {table.rows:,} rows stand for {len(rows):,} cases. Each counts as a row."
    return replace(table, columns=[each.take(rows) for each in table.columns], notes=[*table.notes, note])


def refuse_too_many(count: str, cases: float, rows: int, columns: int) -> None:
    most = min(_MOST_CASES, _MOST_CELLS // columns)
    if cases > max(most, rows):
        raise TableError(
            f"'{count}' counts {cases:,.0f} cases or more, past the limit of {most:,} for {columns} columns. "
            f"Train with --weight '{count}' in place of --count, or use fewer rows."
        )
