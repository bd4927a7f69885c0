"""How far from the event each other date lay."""

from __future__ import annotations

import numpy as np

from tabserve.features.distance import Distances, DistanceSettings
from tabserve_training.features.base import FeatureInput, FittedFeature


def fit_distance(given: FeatureInput) -> FittedFeature | None:
    distances = Distances(field for _, _, field in given.each_column())
    if not distances.dates:
        return None
    measured = distances.measure(given.columns)
    ranges = {}
    for position in distances.dates:
        days = measured[:, position]
        if not np.isnan(days).all():
            ranges[given.layout[position].field] = float(np.nanmin(days)), float(np.nanmax(days))
    return FittedFeature(DistanceSettings(ranges=ranges).model_dump())
