"""A column of 0 and 1 for each level of a category, which learners share."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask, Tensors
from tabserve.features.base import Layout


@dataclass(frozen=True)
class OneHot:
    source: Indices
    """The column of each mark."""
    level: Floats
    """The level that makes it 1."""

    @classmethod
    def of(cls, layout: Layout) -> OneHot:
        """Every level of every category, in order."""
        counts = [column.levels for column in layout]
        levels = [level for count in counts for level in range(count)]
        return cls(np.repeat(np.arange(len(layout)), counts), np.array(levels, dtype=np.float64))

    @classmethod
    def stored(cls, tensors: Tensors, source: str, level: str) -> OneHot:
        return cls(tensors[source].astype(np.intp), tensors[level].astype(np.float64))

    def __len__(self) -> int:
        return len(self.source)

    def __call__(self, columns: Floats) -> Mask:
        """From `[rows, columns]` to `[rows, marks]`."""
        marks: Mask = columns.take(self.source, axis=1) == self.level
        return marks

    @property
    def firsts(self) -> Indices:
        """Where each category's marks begin."""
        return np.flatnonzero(self.level == 0)

    def positions(self, columns: Floats) -> Indices:
        """The sparse form: the one mark that each category sets, `[rows, categories]`. It needs every level."""
        firsts = self.firsts
        positions: Indices = columns[:, self.source[firsts]].astype(np.intp) + firsts
        return positions

    def seen(self, columns: Floats) -> Mask:
        """The marks that some row sets. It needs every level."""
        return np.bincount(self.positions(columns).ravel(), minlength=len(self)) > 0
