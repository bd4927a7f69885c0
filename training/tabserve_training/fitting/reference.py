"""A summary of the applicants that a binary model approves, which its reasons are measured from."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Indices, Tensors
from tabserve.model.definition import Definition
from tabserve.model.model import Model
from tabserve.reasons.explainer import REFERENCE
from tabserve_training.data.dataset import Dataset

_POINTS = 128
_MOST_ROWS = 20_000
_FEWEST_APPROVED = 20  # a summary of fewer would give them away, so all applicants stand in


def with_reference(dataset: Dataset, definition: Definition, tensors: Tensors, rows: Indices | None = None) -> Tensors:
    """Each column's quantiles among `rows`, or the whole table. They are shuffled apart, so they make no rows."""
    if not dataset.family.has_adverse_answers:
        return tensors
    generator = np.random.default_rng(0)
    sample = generator.permutation(dataset.rows if rows is None else rows)[:_MOST_ROWS]
    model = Model(definition, tensors)
    approved = model.score(dataset.request(sample)).columns["prediction"] != definition.target.adverse
    if np.count_nonzero(approved) >= _FEWEST_APPROVED:
        sample = sample[approved]

    columns = model.encode(dataset.request(sample))
    shares = (np.arange(_POINTS) + 0.5) / _POINTS
    weights = dataset.outcomes.weight[sample]
    quantiles = np.quantile(columns, shares, axis=0, weights=weights, method="inverted_cdf")
    return {**tensors, REFERENCE: generator.permuted(quantiles, axis=0)}
