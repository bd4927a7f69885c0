"""The offset, which needs no fitting."""

from __future__ import annotations

from tabserve.features.offset import OffsetSettings
from tabserve_training.features.base import FeatureInput, FittedFeature


def fit_offset(given: FeatureInput) -> FittedFeature | None:
    name = given.dataset.target.offset
    if name is None or not any(column.field == name for column in given.layout):
        return None
    return FittedFeature(OffsetSettings(field=name).model_dump())
