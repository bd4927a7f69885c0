"""What becomes of an event past the last row."""

from __future__ import annotations

import numpy as np

from tabserve.features.base import position_of
from tabserve.features.trend import TrendSettings
from tabserve_training.features.base import FeatureInput, FittedFeature


def fit_trend(given: FeatureInput) -> FittedFeature | None:
    timeline = given.dataset.timeline
    if timeline is None or timeline.tested is None or not any(field.is_event for _, _, field in given.each_column()):
        return None
    times = given.columns[:, position_of(timeline.field.name, given.layout)]
    # A growth never goes further ahead than the table reaches back.
    trend = TrendSettings(
        field=timeline.field.name, last=times.max(), tested=timeline.tested, growth=timeline.growth, reach=np.ptp(times)
    )
    return FittedFeature(trend.model_dump())
