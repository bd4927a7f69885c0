"""What stands in for a gap: a number's median, or a category's last level."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.features.gaps import GapSettings
from tabserve.fields.field import NO_TEXT
from tabserve_training.features.base import FeatureInput, FittedFeature


def fit_gaps(given: FeatureInput) -> FittedFeature:
    # A required field's gaps are marked too, or their outcomes would be learned as those of its median.
    inputs = zip(given.dataset.inputs, given.dataset.values.T, strict=True)
    with_gaps = {field.name for field, values in inputs if np.isnan(values).any()}
    fill = []
    marked = []
    for position, column, field in given.each_column():
        if column.levels:
            fill.append(column.levels - 1.0)
        else:
            fill.append(NO_TEXT if field.type == "text" else median(given.columns[:, position]))
        has_level_for_gaps = column.levels and not field.flat
        if not has_level_for_gaps and (field.optional or field.name in with_gaps):
            marked.append(position)
    return FittedFeature(GapSettings(fill=tuple(fill), marked=tuple(marked)).model_dump())


def median(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(np.median(present)) if len(present) else 0.0
