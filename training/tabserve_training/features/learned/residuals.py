"""What the ordinary columns leave unexplained of the outcome, and the folds that a learned feature is fitted in."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import Ridge

from tabserve.common.arrays import Floats, Indices
from tabserve_training.data.target.stakes import is_price_or_decision, without_large_losses
from tabserve_training.features.base import FeatureInput
from tabserve_training.features.design import linear_design

FOLDS = 5
_MOST_CLASSES = 5
_MOST_FITTED_ROWS = 50_000


@dataclass(frozen=True)
class Residuals:
    values: Floats
    """`[rows, outputs]`, with a mean of 0: of the rate, the positive class, or each of the commonest classes."""
    weights: Floats
    """`[rows]`, with a mean of 1."""
    people: Indices
    """`[rows]`. Rows that belong together, such as one customer's, share a number and a fold."""
    folds: Indices


def residuals_of(given: FeatureInput) -> Residuals:
    outcomes, weights = _outcomes(given)
    unexplained = outcomes - _expected(given, outcomes, weights)
    unexplained -= np.average(unexplained, axis=0, weights=weights)
    firsts, people = given.dataset.groups_of(given.rows)
    seed = 0 if given.printable else given.seed  # a printed table groups the levels, so a small change would jump
    folds = np.random.default_rng([seed, 3]).permutation(len(firsts)) % FOLDS
    return Residuals(unexplained, weights, people, folds[people])


def _outcomes(given: FeatureInput) -> tuple[Floats, Floats]:
    outcomes = given.dataset.outcomes.take(given.rows)
    weights = outcomes.rate_weight / outcomes.rate_weight.mean()
    target = given.dataset.target
    if len(target.classes) > 2:
        counts = np.bincount(outcomes.y.astype(int))
        commonest = np.argsort(-counts, kind="stable")[:_MOST_CLASSES]
        return (outcomes.y[:, None] == commonest).astype(float), weights
    if is_price_or_decision(target.family) and outcomes.y.any():
        outcomes = without_large_losses(outcomes)
    return outcomes.rate[:, None], weights


def _expected(given: FeatureInput, outcomes: Floats, weights: Floats) -> Floats:
    """By a linear model, so that a level is not credited with what its rows' other fields already say."""
    groups = {field.within for _, _, field in given.each_column()}
    ordinary = []
    for position, _, field in given.each_column():
        if not (field.many_levels or field.type == "text" or field.name in groups):
            ordinary.append(position)
    if not ordinary:
        return np.zeros_like(outcomes)
    known = np.arange(0, len(outcomes), len(outcomes) // _MOST_FITTED_ROWS + 1)
    layout = tuple(given.layout[position] for position in ordinary)
    design = linear_design(layout, given.columns[:, ordinary], known)
    model = Ridge().fit(design[known], outcomes[known], weights[known])
    return np.reshape(model.predict(design), outcomes.shape)
