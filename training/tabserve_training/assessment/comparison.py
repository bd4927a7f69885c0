"""How far one version's metrics are from another's on the same rows, and how sure that is."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family

_BLOCKS = 20
_STUDENT = 2.093  # the 97.5% point with 19 degrees of freedom


@dataclass(frozen=True)
class Difference:
    """With its 95% confidence limits, which are NaN for too few rows."""

    value: float
    lower: float
    upper: float

    @property
    def is_clear(self) -> bool:
        return self.lower > 0 or self.upper < 0


def measure(family: Family, backtest: Backtest) -> dict[str, float]:
    """A metric is NaN or infinite where these outcomes leave it undefined."""
    with np.errstate(all="ignore"):
        return family.measure(backtest.outcomes, backtest.expected)


def differences(ours: tuple[Family, Backtest], theirs: tuple[Family, Backtest]) -> dict[str, Difference]:
    """Ours less theirs, with limits from a paired jackknife that leaves out one random block of rows at a time."""
    rows = len(ours[1].outcomes)

    def gaps(kept: Indices) -> dict[str, float]:
        own, other = (measure(family, backtest.take(kept)) for family, backtest in (ours, theirs))
        return {name: own[name] - other[name] for name in own}

    whole = gaps(np.arange(rows))
    if rows < _BLOCKS:
        return {name: Difference(gap, math.nan, math.nan) for name, gap in whole.items()}
    blocks = np.random.default_rng(0).permutation(rows) % _BLOCKS
    partial = [gaps(np.flatnonzero(blocks != block)) for block in range(_BLOCKS)]

    found = {}
    for name, gap in whole.items():
        with np.errstate(invalid="ignore"):
            variance = (_BLOCKS - 1) * np.var([each[name] for each in partial])
        margin = _STUDENT * math.sqrt(variance)
        found[name] = Difference(gap, gap - margin, gap + margin)
    return found
