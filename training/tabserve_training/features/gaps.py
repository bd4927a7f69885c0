"""What stands in for a gap: a number's median, or a category's last level."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.features.gaps import GapSettings
from tabserve_training.features.base import FeatureInput, FittedFeature


def fit_gaps(given: FeatureInput) -> FittedFeature:
    fill = []
    marked = []
    for position, column, field in given.each_column():
        if column.levels:
            fill.append(column.levels - 1.0)
            continue
        fill.append(median(given.columns[:, position]))
        if field.optional:
            marked.append(position)
    return FittedFeature(GapSettings(fill=tuple(fill), marked=tuple(marked)).model_dump())


def median(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(np.median(present)) if len(present) else 0.0
