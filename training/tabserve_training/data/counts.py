"""A table whose rows each stand for several identical cases."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tabserve.tables.options import TableError
from tabserve_training.data.columns import RawTable

# What a few GB of memory hold.
_MOST_CASES = 5_000_000
_MOST_CELLS = 50_000_000
_TOTAL_SLOPE = 0.3  # between logarithms: 1 for large totals, and less for small ones, whose zeros have none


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
    return replace(table.take(rows), notes=[*table.notes, note])


def refuse_totals(table: RawTable, count: str, target: str) -> None:
    """A total of a row's cases grows with their number. Written out, each case would be given the whole of it."""
    counts, amounts = (table.require("column", name).numbers for name in (count, target))
    _, firsts = np.unique(table.require("column", count).lines, return_index=True)
    rows = firsts[amounts[firsts] > 0]
    if len(rows) < 3 or len(np.unique(amounts[rows])) < 3 or not np.ptp(counts[rows]):
        return
    (slope, _), covariance = np.polyfit(np.log(counts[rows]), np.log(amounts[rows]), 1, cov="unscaled")
    error = np.sqrt(covariance[0, 0]) * np.log(amounts[rows]).std()
    if slope > max(_TOTAL_SLOPE, 3 * error):
        raise TableError(
            f"'{target}' grows with '{count}', as the total of a row's cases would, but --count gives each case the "
            f"whole of it. For totals, pass --exposure '{count}' in place of --count. For averages, --weight '{count}'."
        )


def refuse_too_many(count: str, cases: float, rows: int, columns: int) -> None:
    most = min(_MOST_CASES, _MOST_CELLS // columns)
    if cases > max(most, rows):
        raise TableError(
            f"'{count}' counts {cases:,.0f} cases or more, past the limit of {most:,} for {columns} columns. "
            f"Train with --weight '{count}' in place of --count, or use fewer rows."
        )
