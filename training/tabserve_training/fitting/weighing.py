"""How much each learner counts in a blend."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.optimize import Bounds, minimize

from tabserve.common.arrays import Floats
from tabserve_training.families.base import Objective
from tabserve_training.learners import TRAINERS
from tabserve_training.samples.sample import Sample
from tabserve_training.spec.recipes import Recipe

_PULL = 40.0  # toward the usual weights, in units of log likelihood
_LEAST_WEIGHT = 0.05


def most_weights(recipe: Recipe, learners: list[str], sample: Sample, objective: Objective) -> dict[str, float]:
    """The learners to fit to a sample, each with the most weight that it may have."""
    information = sample.selection.information
    own = dict.fromkeys(learners, 1.0)
    own |= {name: TRAINERS[name].most_weight(information, objective) for name in learners if name in recipe.if_suited}
    suited = {name: most for name, most in own.items() if most > _LEAST_WEIGHT}
    return suited if sum(suited.values()) >= 1 else dict.fromkeys(learners, 1.0)


def weigh(
    scores: Mapping[str, Floats],
    usual: Mapping[str, float],
    most: Mapping[str, float],
    sample: Sample,
    objective: Objective,
) -> dict[str, float]:
    """Positive weights that add up to 1, from each learner's held-out scores `[validation rows, scores]`.

    Few or noisy rows leave them near the `usual` ones. A learner that earns next to none is left out.
    """
    names = list(scores)
    while len(names) > 1:
        values = np.array([scores[name][:, : len(sample.constant)] for name in names])
        bounds = np.array([most[name] for name in names])
        prior = bounds * [usual[name] for name in names]
        weights = _best_weights(values, prior / prior.sum(), bounds, sample, objective)
        if weights.min() >= _LEAST_WEIGHT:
            return dict(zip(names, weights.tolist(), strict=True))
        del names[weights.argmin()]
    return {names[0]: 1.0}


def _best_weights(scores: Floats, prior: Floats, most: Floats, sample: Sample, objective: Objective) -> Floats:
    """`scores` is `[learners, validation rows, scores]`; the other arrays and the result are `[learners]`."""
    targets = sample.targets[sample.validation]
    row_weights = sample.weights[sample.validation]
    pull = _PULL * sample.selection.information.dispersion * (1 + objective.has_dispersion)  # a deviance counts double

    def misfit(weights: Floats) -> tuple[float, Floats]:
        losses, slopes = objective.loss_with_gradient(np.tensordot(weights, scores, axes=1), targets)
        gradient = np.tensordot(scores, slopes * row_weights[:, None], axes=2)
        away = weights - prior
        total = row_weights @ losses + pull * away @ away / 2
        return float(total), gradient + pull * away

    start, slope = misfit(prior)
    spread = float(np.ptp(slope)) or 1.0  # the solver's tolerances suit changes of about 1

    def relative_misfit(weights: Floats) -> tuple[float, Floats]:
        total, gradient = misfit(weights)
        return (total - start) / spread, gradient / spread

    whole = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    found = minimize(relative_misfit, prior, jac=True, method="SLSQP", bounds=Bounds(0, most), constraints=whole)
    weights: Floats = found.x.clip(0, 1)
    return weights / weights.sum() if np.isfinite(weights).all() else prior
