"""What stands in for a special code in its field's own column: the median of the ordinary values."""

from __future__ import annotations

from tabserve.features.special import SpecialSettings
from tabserve_training.features.base import FeatureInput, FittedFeature
from tabserve_training.features.gaps import median


def fit_special(given: FeatureInput) -> FittedFeature | None:
    fill = {}
    for position, _, field in given.each_column():
        if field.special:
            fill[field.name] = median(field.without_special(given.columns[:, position]))
    return FittedFeature(SpecialSettings(fill=fill).model_dump()) if fill else None
