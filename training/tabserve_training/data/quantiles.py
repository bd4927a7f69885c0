"""Numbers as histogram boosting sees them."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices

BOOSTING_BINS = 255


def quantile_bins(columns: Floats, known: Indices | slice = slice(None)) -> Floats:
    """Each value's bin among the `known` rows of its column. A gap stays one, and so does a column of few values.

    scikit-learn would find the bins again for every fit, and where rows have weights it sorts them for each edge.
    """
    binned = np.array(columns, dtype=float, order="F")
    for values in binned.T:
        ordered = np.sort(values[known])
        ordered = ordered[~np.isnan(ordered)]
        if np.count_nonzero(ordered[1:] != ordered[:-1]) >= BOOSTING_BINS:
            edges = ordered[np.arange(1, BOOSTING_BINS) * len(ordered) // BOOSTING_BINS]
            values[:] = np.where(np.isnan(values), np.nan, np.searchsorted(edges, values))
    return binned
