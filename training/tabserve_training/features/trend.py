"""What becomes of an event past the last row."""

from __future__ import annotations

import numpy as np

from tabserve.features.base import position_of
from tabserve.features.trend import TrendSettings
from tabserve.fields.times import YEAR
from tabserve_training.features.base import FeatureInput, FittedFeature

_GRACE_DAYS = 5 * YEAR  # past that, the date is likely a mistake, or the model forgotten


def fit_trend(given: FeatureInput) -> FittedFeature | None:
    timeline = given.dataset.timeline
    if timeline is None or timeline.tested is None or not any(field.is_event for _, _, field in given.each_column()):
        return None
    times = given.columns[:, position_of(timeline.field.name, given.layout)]
    event = next(field for _, _, field in given.each_column() if field.is_event)
    is_unread = event.type == "date" and "trend" not in event.date_parts and not timeline.growth
    trend = TrendSettings(
        field=timeline.field.name,
        last=times.max(),
        tested=timeline.tested,
        growth=timeline.growth,
        reach=np.ptp(times),  # a growth never goes further ahead than the table reaches back
        grace=_GRACE_DAYS if is_unread else 0,
    )
    return FittedFeature(trend.model_dump())
