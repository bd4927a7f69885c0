"""What every format is read as: some of a table's records, column by column."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from tabserve.common.arrays import Indices, Mask
from tabserve.tables.parsing.cells import TypedCells

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_CELLS = 600_000


@dataclass(frozen=True)
class Batch:
    lines: Indices
    """Where each record starts, counted as in a sheet or a text file."""
    columns: list[TypedCells]
    faults: dict[int, str] = field(default_factory=dict)
    """By line, why a record's cells cannot be trusted to be in their columns."""
    stored: pa.RecordBatch | None = None
    """The records just as a file of typed columns holds them, which is how scoring gives them back."""
    csv: str | None = None
    """The records just as a file of comma-separated lines without quotes holds them, likewise."""

    @classmethod
    def joined(cls, batches: Sequence[Batch]) -> Batch:
        lines = np.concatenate([batch.lines for batch in batches])
        by_column = zip(*(batch.columns for batch in batches), strict=True)
        faults: dict[int, str] = {}
        for batch in batches:
            faults |= batch.faults
        return cls(lines, list(map(TypedCells.joined, by_column)), faults)

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Indices | slice) -> Batch:
        lines = self.lines[rows]
        faults = {}
        if self.faults:
            faults = {line: self.faults[line] for line in lines.tolist() if line in self.faults}
        return Batch(lines, [cells.take(rows) for cells in self.columns], faults)

    def pieces(self, size: int) -> Iterator[Batch]:
        if 0 < len(self) <= size:
            yield self
            return
        lines = None if self.csv is None else self.csv.split("\n")
        for start in range(0, len(self), size):
            rows = slice(start, start + size)
            stored = None if self.stored is None else self.stored[rows]
            csv = None if lines is None else "\n".join(lines[rows])
            yield replace(self.take(rows), stored=stored, csv=csv)

    def empty_rows(self) -> Mask:
        empty = np.ones(len(self), dtype=bool)
        for cells in self.columns:
            empty &= cells.blanks
            if not empty.any():
                break
        return empty

    def faults_by_row(self) -> dict[int, str]:
        rows = self.lines.searchsorted(list(self.faults)).tolist()
        return dict(zip(rows, self.faults.values(), strict=True))


def batch_rows(columns: int) -> int:
    """Enough rows to spread the cost of each column's calls, and few enough to keep memory small."""
    return max(1000, _BATCH_CELLS // max(columns, 10))
