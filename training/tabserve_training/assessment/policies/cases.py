"""A table's rows as a policy's figures count them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.names import HeaderIndex
from tabserve.fields.field import Field
from tabserve.store.policies import StoredPolicy
from tabserve.tables.options import TableError
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve_training.data.counts import refuse_too_many

_PIECE_CELLS = 4_000_000


class Cases:
    """A count is followed only if every model was trained with it: one model's claims are not the book's policies."""

    def __init__(self, policy: StoredPolicy, table: Table) -> None:
        self._table = table
        self._size = _PIECE_CELLS // policy.width + 1
        header = HeaderIndex(table.names)
        trained_on = [model.manifest.table for model in policy.models.values()]
        count, *others = {each.count for each in trained_on}
        self._count = count if count and not others and header.find(count) else None
        named = dict.fromkeys(column for each in trained_on for column in (each.weight, each.count))
        unused = [column for column in named if column and column != self._count and header.find(column)]
        self.notes = [f"No figure is weighted by '{column}'." for column in unused]
        if self._count:
            self.notes.append(f"Each row stands for as many cases as '{self._count}' says, and each counts as a row.")

    def batches(self) -> Iterator[Batch]:
        """With a row for each case."""
        if self._count is None:
            for batch in self._table.batches():
                yield from batch.pieces(self._size)
            return
        rows, cases = 0, 0.0
        for batch, counts in self._counted(self._count):
            rows, cases = rows + len(batch), cases + counts.sum()
            refuse_too_many(self._count, cases, rows, len(self._table.names))
            positions = np.repeat(np.arange(len(batch)), counts.astype(int))
            for first in range(0, len(positions), self._size):
                yield batch.take(positions[first : first + self._size])

    def _counted(self, name: str) -> Iterator[tuple[Batch, Floats]]:
        column = CheckedTable([Field(name=name, column=name, type="integer", min=0)], self._table)
        for batch in self._table.batches():
            checked = column.check(batch)
            if checked.problems:
                row = min(checked.problems)
                cause = checked.problems[row][0].msg
                raise TableError(f"Every row needs a count, but line {batch.lines[row]} has none: {cause}")
            yield batch, checked.values[:, 0]
