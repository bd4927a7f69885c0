"""Stopping where the last period's claims do not seem to be all in."""

from __future__ import annotations

import numpy as np

from tabserve.common.errors import TabserveError
from tabserve_training.data.dataset import Dataset
from tabserve_training.selection.plan import period_levels


def refuse_a_young_period(dataset: Dataset) -> None:
    """Its level would be that of every price."""
    periods = dataset.periods
    if periods is None or not periods.last or periods.last in periods.develop:
        return
    levels = period_levels(dataset, np.arange(dataset.rows))
    ratio, is_clear = levels.surprise
    if ratio > 1 or not is_clear:
        return
    last = periods.labels[-1]
    relative = np.exp(levels.observed - levels.observed[-2])
    listed = [f"{label} {level:.2f}" for label, level in zip(periods.labels, relative, strict=True)][-8:]
    raise TabserveError(
        f"In {last}, '{dataset.target.column}' is {1 - ratio:.0%} below what the earlier periods lead one to expect. "
        f"For the same mix of risks, the level by '{periods.field.column}' is: {', '.join(listed)}.\n"
        f"If claims are still to come, every price would be too low: give your development factors, as --develop "
        f"{last}=FACTOR for each period that needs one. If the fall is real, pass --develop {last}=1."
    )
