"""What every format is read as: some of a table's records, column by column."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from tabserve.common.arrays import Indices, Mask
from tabserve.tables.parsing.cells import TypedCells

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_CELLS = 600_000
_WIDE_BATCH_ROWS = 3000
_MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class Batch:
    lines: Indices
    """Where each record starts, counted as in a sheet or a text file."""
    columns: list[TypedCells]
    faults: dict[int, str] = field(default_factory=dict)
    """By line, why a record's cells cannot be trusted to be in their columns."""
    stored: pa.RecordBatch | None = None
    """The records just as a file of typed columns holds them, which is how scoring gives them back."""
    csv: bytes | None = None
    """Likewise as comma-separated lines in UTF-8, where the file has quotes only around the cells that need them."""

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
        texts = None if self.csv is None else _in_pieces(self.csv, size)
        for piece, start in enumerate(range(0, len(self), size)):
            rows = slice(start, start + size)
            stored = None if self.stored is None else self.stored[rows]
            csv = None if texts is None else texts[piece]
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


def _in_pieces(lines: bytes, size: int) -> list[bytes]:
    """Of so many lines each. No line break follows a piece's last line."""
    breaks = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n"))
    edges = [-1, *breaks[size - 1 :: size].tolist(), len(lines)]
    return [lines[before + 1 : end] for before, end in pairwise(edges)]


def batch_rows(columns: int) -> int:
    """Enough rows to spread the cost of each column's calls, and few enough to keep memory small."""
    return max(_BATCH_CELLS // max(columns, 10), min(_WIDE_BATCH_ROWS, _MOST_CELLS // max(columns, 1)))
