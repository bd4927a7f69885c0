"""A family's metrics over folds."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import stdev

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.outcomes import Outcomes
from tabserve.store.manifest import Measurement

_HOLDOUT_SLICES = 5


def measure_backtests(family: Family, by_fold: Sequence[Backtest]) -> dict[str, Measurement]:
    return measure_folds(family, [fold.outcomes for fold in by_fold], [fold.expected for fold in by_fold])


def measure_folds(family: Family, actual: Sequence[Outcomes], expected: Sequence[Floats]) -> dict[str, Measurement]:
    """Each metric of all the folds' rows together, as every table takes them.

    Its standard deviation is between the folds, or for one holdout between five slices of it.
    """
    pooled = family.measure(Outcomes.joined(actual), np.concatenate(expected))
    if len(actual) > 1:
        parts = list(map(family.measure, actual, expected))
    else:
        slices = [slice(start, None, _HOLDOUT_SLICES) for start in range(_HOLDOUT_SLICES)]
        parts = [family.measure(actual[0].take(rows), expected[0][rows]) for rows in slices]
    return {name: Measurement(mean=value, sd=stdev(part[name] for part in parts)) for name, value in pooled.items()}
