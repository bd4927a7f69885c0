"""A family's metrics over folds."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean, stdev

from tabserve.common.arrays import Floats
from tabserve.families.base import Family
from tabserve.families.outcomes import Outcomes
from tabserve.store.manifest import Measurement

_HOLDOUT_SLICES = 5


def measure_folds(family: Family, actual: Sequence[Outcomes], expected: Sequence[Floats]) -> dict[str, Measurement]:
    """The mean over folds, and their standard deviation; for one holdout, that of five slices of it."""
    folds = parts = list(map(family.measure, actual, expected))
    if len(folds) == 1:
        slices = [slice(start, None, _HOLDOUT_SLICES) for start in range(_HOLDOUT_SLICES)]
        parts = [family.measure(actual[0].take(rows), expected[0][rows]) for rows in slices]
    scores = {}
    for name in folds[0]:
        mean = fmean(fold[name] for fold in folds)
        spread = stdev(part[name] for part in parts)
        scores[name] = Measurement(mean=mean, sd=spread)
    return scores
