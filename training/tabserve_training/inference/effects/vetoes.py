"""Letting held-out rows veto a guess at a field's effect, with small boosted trees in place of the model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from tabserve.common.arrays import Floats, Indices
from tabserve.common.chance import beyond_chance
from tabserve.families.outcomes import Outcomes
from tabserve_training.data.dataset import Dataset

Signs = Mapping[str, int]
"""For some fields: 1 if the answer only rises with it, -1 if it only falls, and 0 if it does not move."""

_FOLDS = 3
_MOST_ROWS = 90_000
_MOST_CELLS = 900_000
_MOST_LEVELS = 63
# Smaller trees miss the interactions that a direction forbids, and so veto too little.
_TREES: dict[str, Any] = {"max_iter": 40, "learning_rate": 0.25, "max_leaf_nodes": 31, "max_bins": 63}
_CLASS_PENALTY, _CLAIM_PENALTY = 2.0, 20.0  # a few claims on little exposure would otherwise make a leaf of their own
_STANDARD_ERRORS = 1.5
_LEAST_COST = 0.01  # of what the fields gain over a constant
_MOST_TRIALS = 30


def vetoed(dataset: Dataset, outcomes: Outcomes, columns: Mapping[str, Floats], guesses: Signs) -> list[str]:
    """The guesses that clearly cost accuracy. `columns` has each field's values, with any ordered levels in order.

    All are tried at once, and a set that costs too much is halved, so that a table with few such takes few fits.
    """
    with threadpool_limits(1, user_api="openmp"):  # on so little work, threads mostly wait for each other
        trial = _Trial(dataset, outcomes, columns)
        kept: dict[str, int] = {}
        losses = trial.losses(kept)
        least_cost = _LEAST_COST * abs(trial.constant_loss - losses.sum())
        waiting = [list(guesses)]
        for _ in range(_MOST_TRIALS):
            if not waiting:
                break
            names = waiting.pop(0)
            tried = kept | {name: guesses[name] for name in names}
            tried_losses = trial.losses(tried)
            costs = tried_losses - losses
            if costs.sum() <= least_cost or not beyond_chance(costs, _STANDARD_ERRORS):
                kept, losses = tried, tried_losses
            elif len(names) > 1:
                waiting += [names[: len(names) // 2], names[len(names) // 2 :]]
    return [name for name in guesses if name not in kept]


class _Trial:
    """Folds of a sample of the rows. They are the same for every seed, and so is the spec."""

    def __init__(self, dataset: Dataset, outcomes: Outcomes, columns: Mapping[str, Floats]) -> None:
        generator = np.random.default_rng(0)
        rows, stands_for = _sample(outcomes.y, min(_MOST_ROWS, _MOST_CELLS // len(columns)), generator)
        known = outcomes.take(rows)
        self._is_binary = dataset.family.task == "binary"
        self._weights = known.rate_weight * stands_for
        self._weights /= self._weights.mean()
        self._rates = known.rate
        if not self._is_binary:
            # The trees' penalty is in units of one claim.
            self._rates = known.rate * np.count_nonzero(known.y) / (self._weights @ known.rate)
        self._columns = {name: values[rows] for name, values in columns.items()}
        self._categories = {field.name for field in dataset.inputs if field.type == "category"}
        firsts, self._groups = dataset.groups_of(rows)
        # Dealt in the outcome's order, so that every fold has its share of a rare one.
        order = np.lexsort((generator.random(len(firsts)), known.y[firsts]))
        self._folds = (np.argsort(order) % _FOLDS)[self._groups]
        self.constant_loss = self._loss(np.full(len(rows), np.average(self._rates, weights=self._weights))).sum()

    def losses(self, signs: Signs) -> Floats:
        """Of each group of rows, while it was held out, at the number of trees that does best.

        Trees that overfit would be steadied by any constraint, which would then seem to cost nothing.
        """
        names = [name for name in self._columns if signs.get(name) != 0]
        expected = np.empty((_TREES["max_iter"], len(self._rates)))
        for fold in range(_FOLDS):
            held = self._folds == fold
            expected[:, held] = self._predict(names, signs, np.flatnonzero(~held), np.flatnonzero(held))
        return min(map(self._loss, expected), key=np.sum)

    def _predict(self, names: list[str], signs: Signs, known: Indices, held: Indices) -> Floats:
        """After each tree: `[trees, held rows]`."""
        rates, weights = self._rates[known], self._weights[known]
        names = [name for name in names if not np.isnan(self._columns[name][known]).all()]
        if not names or np.ptp(rates) == 0:
            return np.full(len(held), np.average(rates, weights=weights))
        table = np.column_stack([self._columns[name] for name in names])
        has_levels = [name in self._categories and name not in signs for name in names]
        table[:, has_levels] = table[:, has_levels].clip(max=_MOST_LEVELS - 1)
        settings: dict[str, Any] = _TREES | {"early_stopping": False, "categorical_features": has_levels}
        settings["monotonic_cst"] = [signs.get(name, 0) for name in names]
        if self._is_binary:
            trees = HistGradientBoostingClassifier(l2_regularization=_CLASS_PENALTY, **settings)
            trees.fit(table[known], rates, weights)
            return np.array([stage[:, 1] for stage in trees.staged_predict_proba(table[held])])
        trees = HistGradientBoostingRegressor(loss="poisson", l2_regularization=_CLAIM_PENALTY, **settings)
        trees.fit(table[known], rates, weights)
        return np.array(list(trees.staged_predict(table[held])))

    def _loss(self, expected: Floats) -> Floats:
        losses = -xlogy(self._rates, expected.clip(min=1e-9))
        losses += -xlogy(1 - self._rates, (1 - expected).clip(min=1e-9)) if self._is_binary else expected
        return np.bincount(self._groups, losses * self._weights).astype(float)


def _sample(y: Floats, size: int, generator: np.random.Generator) -> tuple[Indices, Floats]:
    """About `size` rows, and how many each stands for. A rare outcome gets up to half of them."""
    is_zero = y == 0
    counts = np.where(is_zero, is_zero.sum(), (~is_zero).sum())
    room = np.maximum(size / 2, size - (len(y) - counts))
    chances = np.minimum(room / counts, 1.0)
    rows = np.flatnonzero(generator.random(len(y)) < chances)
    return rows, 1 / chances[rows]
