"""The folds that a learned feature is fitted in."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Indices
from tabserve_training.features.base import FeatureInput, Residuals

FOLDS = 5


@dataclass(frozen=True)
class FoldedResiduals(Residuals):
    people: Indices
    """`[rows]`. Rows that belong together, such as one customer's, share a number and a fold."""
    folds: Indices


def residuals_of(given: FeatureInput) -> FoldedResiduals:
    assert given.selected is not None
    residuals = given.selected.residuals
    firsts, people = given.dataset.groups_of(given.rows)
    # Not by the seed: a printed table groups the levels, so a small change would jump.
    folds = np.random.default_rng(0).permutation(len(firsts)) % FOLDS
    return FoldedResiduals(residuals.values, residuals.weights, people, folds[people])
