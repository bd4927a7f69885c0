"""A scaler for each number."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from tabserve.common.arrays import Floats
from tabserve.features.scaling import ScalingSettings
from tabserve.fields.field import Field
from tabserve_training.features.base import FeatureInput, FittedFeature
from tabserve_training.features.gaps import median
from tabserve_training.features.scalers import Scaler, fit_scaler

_ALREADY_SCALED = ("season", "hour")


def fit_scaling(given: FeatureInput) -> FittedFeature:
    scalers = {}
    for position, column, field in given.each_column():
        if not column.levels and column.kind not in _ALREADY_SCALED:
            values = given.columns[:, position]
            scalers[position] = fit_scaler(given.scaler, values, _date_hold(field, values))
    settings = ScalingSettings(scales={position: scaler.scale for position, scaler in scalers.items()})
    return FittedFeature(settings.model_dump(mode="json", exclude_none=True), reference=partial(_by_sklearn, scalers))


def _date_hold(field: Field, values: Floats) -> tuple[float, float] | None:
    """The range that a date's own column is held in. Without a trend it is held still."""
    if field.type != "date":
        return None
    if "trend" not in field.date_parts:
        return median(values), median(values)
    return float(values.min()), float(values.max())


def _by_sklearn(scalers: Mapping[int, Scaler], columns: Floats) -> Floats:
    scaled = columns.copy()
    for position, scaler in scalers.items():
        scaled[:, position] = scaler.transform(columns[:, position])
    return scaled
