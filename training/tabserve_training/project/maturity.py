"""Stopping where the last period's claims do not seem to be all in."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tabserve.common.errors import TabserveError
from tabserve_training.data.dataset import Dataset
from tabserve_training.selection.levels import Levels
from tabserve_training.selection.plan import period_levels

_THIN = 0.25  # of the largest period's exposure


def refuse_a_young_period(dataset: Dataset) -> None:
    """Its level would be that of every price."""
    periods = dataset.periods
    if periods is None or not periods.last or periods.last in periods.develop:
        return
    levels = period_levels(dataset, np.arange(dataset.rows))
    # A few early renewals make a last period that is too thin to tell, and takes its level from the one before.
    years = np.bincount(periods.of_rows, dataset.years)
    for last in range(periods.last, 0, -1):
        _refuse_a_shortfall(levels.up_to(last), dataset.target.column, periods.labels[last:])
        if years[last:].sum() > _THIN * years[:last].max():
            return


def _refuse_a_shortfall(levels: Levels, subject: str, young: Sequence[str]) -> None:
    ratio, is_clear = levels.surprise
    if ratio > 1 or not is_clear:
        return
    periods = levels.periods
    relative = np.exp(levels.observed - levels.observed[-2])
    listed = [f"{label} {level:.2f}" for label, level in zip(periods.labels, relative, strict=True)][-8:]
    factors = " ".join(f"--develop {label}=FACTOR" for label in young)
    raise TabserveError(
        f"In {young[0]}, '{subject}' is {1 - ratio:.0%} below what the earlier periods lead one to expect. "
        f"For the same mix of risks, the level by '{periods.field.column}' is: {', '.join(listed)}.\n"
        f"If claims are still to come, every price would be too low: give your development factors, as {factors} "
        f"for each period that needs one. If the fall is real, pass {factors.replace('=FACTOR', '=1')}."
    )
