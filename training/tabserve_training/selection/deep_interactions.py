"""Whether a table has much that the pilot cannot see, such as interactions of three fields or more."""

from __future__ import annotations

import math

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from tabserve.common.arrays import Floats, Indices
from tabserve.store.plan import Choice
from tabserve_training.additive.response import Response
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.quantiles import quantile_bins
from tabserve_training.selection.comparison import compare
from tabserve_training.selection.information import ENOUGH_EVENTS
from tabserve_training.selection.pilot import Pilot

_MUCH = 0.02  # of the pilot's loss
_TREES = {"max_iter": 40, "learning_rate": 0.2, "l2_regularization": 1.0, "early_stopping": False, "random_state": 0}
_ASK = (
    "Which fields must move the answer one way? This table's interactions are too deep for a direction to be guessed "
    "safely, so none was. --increasing and --decreasing state one, and --recipe rating guesses them."
)


def deep_interactions(dataset: Dataset, rows: Indices, pilot: Pilot, events: float) -> Choice | None:
    """Where plain trees add much to it, the pilot cannot tell what a direction would cost a blend."""
    names = {each.input.source.name for each in pilot.inputs}
    values = quantile_bins(dataset.values[rows][:, [field.name in names for field in dataset.inputs]])
    folds = pilot.folds[: math.ceil(len(pilot.folds) * ENOUGH_EVENTS / events)]
    held = np.concatenate(folds)
    with threadpool_limits(1, user_api="openmp"):  # on so little work, threads mostly wait for each other
        trees = np.concatenate([_tree_scores(values, pilot.response, fold) for fold in folds])
    response, own = pilot.response.take(held), pilot.held_out_scores[held]
    need = compare(response.losses, own, (own + trees) / 2, response.groups)
    loss = response.losses(own).sum()
    if not need.is_clear(least_gain=_MUCH * loss):
        return None
    evidence = f"Plain trees take {need.gain / loss:.0%} off the held-out loss of one-way and two-way tables ({need})."
    return Choice(kind="interaction", subject="three fields or more", value="deep", evidence=evidence, question=_ASK)


def _tree_scores(values: Floats, response: Response, held: Indices) -> Floats:
    known = np.delete(np.arange(len(values)), held)
    response = response.take(known)
    values = values[:, ~np.isnan(values[known]).all(axis=0)]
    if not np.ptp(response.targets) or not values.size:
        return np.full(len(held), response.constant())
    settings = _TREES | {"max_features": min(30 / values.shape[1], 1.0)}
    weights = response.weights if np.ptp(response.weights) else None
    if response.objective.family.has_factors:
        # No one outcome can then move a leaf by more than one step. Unchecked, a giant overflows the link.
        settings["l2_regularization"] = float((response.targets * response.weights).max())
        trees = HistGradientBoostingRegressor(loss="poisson", **settings).fit(values[known], response.targets, weights)
        return np.asarray(np.log(trees.predict(values[held])))
    trees = HistGradientBoostingClassifier(**settings).fit(values[known], response.targets, weights)
    return np.asarray(trees.decision_function(values[held]))
