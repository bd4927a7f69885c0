"""Answers beside their outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families import metrics
from tabserve.families.outcomes import Outcomes


@dataclass(frozen=True)
class Backtest:
    outcomes: Outcomes
    expected: Floats
    """The prediction `[rows]`, or the probabilities `[rows, classes]`."""
    covered: Floats | None = None
    """`[rows]`: 1 where the interval holds the outcome."""
    groups: Indices | None = None
    """Rows that share a number here, such as one customer's, are not independent."""

    @property
    def coverage(self) -> float | None:
        return None if self.covered is None else metrics.mean(self.covered, self.outcomes.weight)

    def take(self, rows: Indices) -> Backtest:
        covered = None if self.covered is None else self.covered[rows]
        groups = None if self.groups is None else self.groups[rows]
        return Backtest(self.outcomes.take(rows), self.expected[rows], covered, groups)

    @classmethod
    def joined(cls, parts: Sequence[Backtest]) -> Backtest:
        """Without groups, whose numbers may mean something else in each part."""
        outcomes = Outcomes.joined([part.outcomes for part in parts])
        expected = np.concatenate([part.expected for part in parts])
        covered = [part.covered for part in parts if part.covered is not None]
        return cls(outcomes, expected, np.concatenate(covered) if covered else None)
