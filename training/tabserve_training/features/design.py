"""Columns as a quick linear model takes them."""

from __future__ import annotations

import numpy as np
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer

from tabserve.common.arrays import Floats, Indices
from tabserve.features.base import Layout

_QUANTILES = 100
_MOST_LEVELS = 25


def linear_design(layout: Layout, columns: Floats, known: Indices) -> Floats:
    """Numbers as their quantiles among the `known` rows, which no outlier upsets, and categories one-hot."""
    is_category = np.array([column.levels > 0 for column in layout])
    numbers, categories = columns[:, ~is_category], columns[:, is_category]
    features = []
    if not is_category.all():
        quantiles = QuantileTransformer(n_quantiles=min(_QUANTILES, len(known)), subsample=None)
        features.append(quantiles.fit(numbers[known]).transform(numbers) - 0.5)
    if is_category.any():
        onehot = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=_MOST_LEVELS)
        features.append(onehot.fit(categories[known]).transform(categories))
    return np.concatenate(features, axis=1)
