"""The table that CatBoost reads: numbers as they are, and a column of 0 and 1 for each level of a category."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.learners.one_hot import OneHot
from tabserve_training.samples.sample import Sample

NUMBER = -1
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Features:
    source: Indices
    """The encoded column of each feature."""
    level: Indices
    """The level that it marks, or `NUMBER`."""

    @classmethod
    def of(cls, sample: Sample, rows: Mask) -> Features:
        """Only those that vary in these rows."""
        features = []
        for position, column in enumerate(sample.layout):
            values = sample.columns[rows, position]
            if np.ptp(values) == 0:
                continue
            if not column.levels:
                features.append((position, NUMBER))
                continue
            present = np.unique(values).astype(int)
            if len(present) == 2:
                present = present[:1]  # the other asks the same question
            features += [(position, level) for level in present]
        source, level = np.array(features, dtype=int).reshape(-1, 2).T
        return cls(source, level)

    @property
    def numbers(self) -> int:
        return int(np.count_nonzero(self.level == NUMBER))

    def __len__(self) -> int:
        return len(self.source)

    def __call__(self, columns: Floats) -> Floats:
        """From `[rows, columns]` to `[rows, features]` in single precision."""
        table = np.empty((len(columns), len(self)), dtype=np.float32, order="F")
        is_number = self.level == NUMBER
        table[:, is_number] = columns[:, self.source[is_number]].clip(-_LARGEST, _LARGEST)
        one_hot = OneHot(self.source[~is_number], self.level[~is_number].astype(np.float64))
        table[:, ~is_number] = one_hot(columns)
        return table
