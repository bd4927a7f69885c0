"""A date's season, weekday and hour, which need no fitting."""

from __future__ import annotations

from tabserve.features.calendar import calendar_parts
from tabserve_training.features.base import FeatureInput, FittedFeature


def fit_calendar(given: FeatureInput) -> FittedFeature | None:
    has_parts = any(calendar_parts(field) for _, _, field in given.each_column())
    return FittedFeature() if has_parts else None
