"""Whether the outcome grows with time, steadily enough to carry on past the last row."""

from __future__ import annotations

import warnings

import numpy as np
from scipy.stats import sem
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import PoissonRegressor

from tabserve.common.arrays import Floats, Indices
from tabserve.families.log_link import Positive
from tabserve.families.outcomes import Outcomes
from tabserve.features.base import position_of
from tabserve.features.trend import TrendSettings
from tabserve_training.data.periods import periods
from tabserve_training.features.base import FeatureInput, FittedFeature
from tabserve_training.features.design import linear_design

_MOST_CELLS = 1_000_000
_FEWEST_ROWS = 60
_BLOCKS = 20
_STANDARD_ERRORS = 2.0


def fit_trend(given: FeatureInput) -> FittedFeature | None:
    dataset = given.dataset
    timeline = dataset.timeline
    if timeline is None or timeline.tested is None or timeline.field.name not in _events(given):
        return None
    position = position_of(timeline.field.name, given.layout)
    times = given.columns[:, position]
    trend = TrendSettings(field=timeline.field.name, last=times.max(), tested=timeline.tested)
    is_amount = dataset.family.task == "regression" and dataset.target.max is None
    may_grow = timeline.may_carry and not timeline.field.flat
    if may_grow and is_amount and dataset.y[given.rows].min() >= 0:
        growth = _growth(given, position)
        if growth > 0 and not isinstance(dataset.family, Positive):
            growth = _as_straight_line(growth, times)
        # Never further ahead than the table reaches back.
        trend = trend.model_copy(update={"growth": growth, "reach": float(np.ptp(times))})
    return FittedFeature(trend.model_dump())


def _events(given: FeatureInput) -> set[str]:
    return {field.name for _, _, field in given.each_column() if field.is_event}


def _as_straight_line(growth: float, times: Floats) -> float:
    """Without a log link a rise is taken not to compound: the growth that adds as much again over as long again."""
    rise = growth * np.exp(growth * (times - times.max())).mean() * np.ptp(times)
    return float(np.log1p(rise) / np.ptp(times))


def _growth(given: FeatureInput, position: int) -> float:
    """Zero, unless carrying on the earlier half's growth clearly helps with the later half."""
    rows = np.arange(0, len(given.rows), given.columns.size // _MOST_CELLS + 1)
    columns = given.columns[rows]
    outcomes = given.dataset.outcomes.take(given.rows[rows])
    times = columns[:, position].copy()
    is_earlier = times < np.median(times)
    earlier, later = np.flatnonzero(is_earlier), np.flatnonzero(~is_earlier)
    if len(rows) < _FEWEST_ROWS or len(np.unique(times[earlier])) < 2 or not outcomes.y[earlier].any():
        return 0.0
    columns[:, position] = 0
    design = linear_design(given.layout, columns, earlier)

    growth, levels = _fit(design, times, outcomes, earlier)
    held = levels[later]
    carried = held * np.exp(growth * (times[later] - times[earlier].max()))
    actual = outcomes.take(later)
    gains = actual.rate_weight * (actual.rate * np.log(carried / held) - carried + held)  # in Poisson likelihood
    # Rows close in time share their luck, so they are counted in blocks.
    totals = [gains[block].sum() for block in periods(times[later], np.arange(len(later)), _BLOCKS)]
    if len(totals) < 2 or not np.mean(totals) > _STANDARD_ERRORS * sem(totals):
        return 0.0
    return _fit(design, times, outcomes, np.arange(len(rows)))[0]


def _fit(design: Floats, times: Floats, outcomes: Outcomes, known: Indices) -> tuple[float, Floats]:
    """The growth among the `known` rows, and every row's rate at the last of their times."""
    span = float(np.ptp(times[known]))
    elapsed = (times - times[known].max()) / span
    fitted = outcomes.take(known)
    usual = np.average(fitted.rate, weights=fitted.rate_weight)
    model = PoissonRegressor(alpha=1e-4, max_iter=200)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(np.column_stack([elapsed, design])[known], fitted.rate / usual, sample_weight=fitted.rate_weight)
    levels = usual * np.exp(model.intercept_ + design @ model.coef_[1:])
    return float(model.coef_[0]) / span, levels
