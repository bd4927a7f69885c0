"""95% confidence limits for any figure of a table's rows, by leaving out one block of groups at a time."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.families.backtest import Backtest
from tabserve_training.evaluation.limits import Z, student_quantile

FEWEST_GROUPS = 20
_MOST_BLOCKS = 100
_ROWS_IN_ALL = 2_000_000  # each block measures the table again, so a large table gets fewer


@dataclass(frozen=True)
class Estimate:
    """The limits are NaN where there are too few groups, or the figure is undefined."""

    value: float
    lower: float
    upper: float

    @classmethod
    def around(cls, value: float, error: float) -> Estimate:
        """From its standard error."""
        return cls(float(value), float(value - Z * error), float(value + Z * error))

    @property
    def error(self) -> float:
        return (self.upper - self.value) / Z

    @property
    def is_tested(self) -> bool:
        return math.isfinite(self.lower)

    @property
    def is_clear(self) -> bool:
        """Whether it differs from zero by more than chance."""
        return self.lower > 0 or self.upper < 0


def estimate(figures: Callable[[Indices], dict[str, float]], backtest: Backtest) -> dict[str, Estimate]:
    """`figures` measures some of the backtest's rows. A group's rows are left out together."""
    every_row = np.arange(len(backtest.outcomes))
    groups = every_row if backtest.groups is None else backtest.groups
    distinct, members = np.unique(groups, return_inverse=True)
    with np.errstate(all="ignore"):
        whole = figures(every_row)
        if len(distinct) < FEWEST_GROUPS:
            return {name: Estimate(value, math.nan, math.nan) for name, value in whole.items()}

        affordable = max(FEWEST_GROUPS, _ROWS_IN_ALL // len(every_row))
        count = min(len(distinct), _MOST_BLOCKS, affordable)
        blocks = np.random.default_rng(0).permutation(len(distinct))[members] % count
        partial = [figures(np.flatnonzero(blocks != block)) for block in range(count)]

        estimates = {}
        for name, value in whole.items():
            variance = (count - 1) * np.var([each[name] for each in partial])
            margin = student_quantile(count - 1) * math.sqrt(variance)
            estimates[name] = Estimate(value, value - margin, value + margin)
    return estimates
