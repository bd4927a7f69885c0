"""A scaler for each number."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.features.base import Column
from tabserve.features.scaling import ScalingSettings
from tabserve.fields.field import Field
from tabserve_training.features.base import FeatureInput, FittedFeature
from tabserve_training.features.scaling.clip_bounds import clip_bounds
from tabserve_training.features.scaling.scalers import Scaler, fit_scaler

_ALREADY_SCALED = ("gap", "season", "hour")
_NO_VALUE = ("gap", "special")


def fit_scaling(given: FeatureInput) -> FittedFeature:
    scalers = {}
    for position, column, field in given.each_column():
        values = given.columns[:, position]
        if _is_held_still(column, field):
            middle = float(np.quantile(values, 0.5, method="lower"))
            scalers[position] = fit_scaler("none" if column.levels else given.scaler, values, (middle, middle))
        elif not column.levels and column.kind not in _ALREADY_SCALED:
            scalers[position] = fit_scaler(given.scaler, values, clip_bounds(given, column, field, values))
    settings = ScalingSettings(scales={position: scaler.scale for position, scaler in scalers.items()})
    return FittedFeature(settings.model_dump(mode="json", exclude_none=True), reference=partial(_by_sklearn, scalers))


def _is_held_still(column: Column, field: Field) -> bool:
    """The value of a flat field, and a date's own column where it has no trend."""
    if field.type == "date":
        return column.kind in ("value", "distance") and "trend" not in field.date_parts
    return field.flat and column.kind not in _NO_VALUE


def _by_sklearn(scalers: Mapping[int, Scaler], columns: Floats) -> Floats:
    scaled = columns.copy()
    for position, scaler in scalers.items():
        scaled[:, position] = scaler.transform(columns[:, position])
    return scaled
