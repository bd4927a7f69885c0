"""The rows of one sheet that hold something, each cell as what it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.readers.workbook.book import Block, Merge

_EMPTY = 0
_CELL_BYTES = 8


class Sheet:
    """`check_size` is told about how many bytes the cells would take when written out, before they take any."""

    def __init__(self, blocks: Iterable[Block], check_size: Callable[[int], None]) -> None:
        self._check_size = check_size
        self._values: list[object] = [None]
        read, codes_by_block = [], []
        for block in blocks:
            read.append(block)
            codes_by_block.append(block.codes + len(self._values))
            self._values += block.values
            check_size(_CELL_BYTES * sum(map(len, codes_by_block)))
        lines = np.concatenate([block.lines for block in read])
        columns = np.concatenate([block.columns for block in read])
        codes = np.concatenate(codes_by_block)

        holds_something = np.array([not _is_blank(value) for value in self._values])[codes]
        self.lines: Indices = np.unique(lines[holds_something])
        self.hidden = np.isin(self.lines, list(chain.from_iterable(block.hidden_lines for block in read)))
        self.width = int(columns[holds_something].max(initial=-1)) + 1
        check_size(_CELL_BYTES * self.width * len(self.lines))
        is_kept = np.array([value is not None for value in self._values])[codes]
        is_kept &= np.isin(lines, self.lines) & (columns < self.width)
        self._codes = np.zeros((self.width, len(self.lines)), dtype=np.int32)
        self._codes[columns[is_kept], self.lines.searchsorted(lines[is_kept])] = codes[is_kept]

        self._fill([merge for block in read for merge in block.merges])
        # A shared or merged text is stored once, so its repeats are counted here.
        lengths = np.array([len(value) if isinstance(value, str) else 0 for value in self._values])
        check_size(sum(int(lengths[column].sum()) for column in self._codes))

    def row(self, position: int) -> list[object]:
        """With None for an empty cell."""
        return [self._values[code] for code in self._codes[:, position].tolist()]

    def texts(self, rows: slice) -> list[list[str]]:
        """Each row's cells as they would be written."""
        codes = self._codes[:, rows].T
        spellings = self._cells(codes.ravel()).text.to_list()
        return [spellings[row * self.width : (row + 1) * self.width] for row in range(len(codes))]

    def column(self, position: int, first_row: int) -> TypedCells:
        return self._cells(self._codes[position, first_row:])

    def _cells(self, codes: Indices) -> TypedCells:
        used, positions = np.unique(codes, return_inverse=True)
        return TypedCells.of_objects([self._values[code] for code in used.tolist()]).take(positions)

    def _fill(self, merges: Sequence[Merge]) -> None:
        """Put a merged cell's value in each cell that it covers."""
        if not merges:
            return
        is_word = np.array([value is None or isinstance(value, str) for value in self._values])
        is_heading = np.logical_and.reduce(is_word[self._codes])
        covered = 0
        for lines, columns in merges:
            top, end = self.lines.searchsorted([lines.start, lines.stop]).tolist()
            if top >= end or self.lines[top] != lines.start or columns.start >= self.width:
                continue
            # A title or a heading over several columns is not repeated across them.
            right = columns.start + 1 if is_heading[top] else columns.stop
            cells = self._codes[columns.start : right, top:end]
            covered += cells.size
            self._check_size(covered)
            if cells.size and cells[0, 0] != _EMPTY:
                cells[:] = cells[0, 0]


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
