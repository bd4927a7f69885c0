"""A date's season, weekday and hour, which need no fitting."""

from __future__ import annotations

from tabserve.features.calendar import CalendarSettings, calendar_parts
from tabserve_training.features.base import FeatureInput, FittedFeature


def fit_calendar(given: FeatureInput) -> FittedFeature | None:
    has_parts = any(calendar_parts(field) for _, _, field in given.each_column())
    settings = CalendarSettings(as_levels=given.printable)
    return FittedFeature(settings.model_dump()) if has_parts else None
