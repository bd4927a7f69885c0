"""How much each learner counts in a blend."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize

from tabserve.common.arrays import Floats
from tabserve_training.families.base import Objective
from tabserve_training.samples.luck import dispersion
from tabserve_training.samples.sample import Sample
from tabserve_training.size import are_few

# Toward the usual weights, in units of log likelihood.
_PULL = 8.0
_BINARY_PULL = 30.0
_CLAIMS_PULL = 400.0  # one claim in the wrong place can cost a learner many units
_SIMPLER_WEIGHTS = {"network": 0.25, "trees": 0.5, "linear": 0.25}  # where outcomes are mostly luck
_LEAST_WEIGHT = 0.05


def weigh(
    scores: Mapping[str, Floats], usual: Mapping[str, float], sample: Sample, objective: Objective
) -> dict[str, float]:
    """Positive weights that add up to 1, from each learner's held-out scores `[validation rows, scores]`.

    Few or noisy rows leave them near the `usual` ones. A learner that earns next to none is left out.
    """
    names = list(scores)
    if are_few(sample.claims) or objective.family.task == "binary":
        usual = {**usual, **_SIMPLER_WEIGHTS}
    while len(names) > 1:
        values = np.array([scores[name][:, : len(sample.constant)] for name in names])
        prior = np.array([usual[name] for name in names])
        weights = _best_weights(values, prior / prior.sum(), sample, objective)
        if weights.min() >= _LEAST_WEIGHT:
            return dict(zip(names, weights.tolist(), strict=True))
        del names[weights.argmin()]
    return {names[0]: 1.0}


def _pull(sample: Sample, objective: Objective) -> float:
    if sample.claims is not None:
        return _CLAIMS_PULL
    return _BINARY_PULL if objective.family.task == "binary" else _PULL


def _best_weights(scores: Floats, prior: Floats, sample: Sample, objective: Objective) -> Floats:
    """`scores` is `[learners, validation rows, scores]`; `prior` and the result are `[learners]`."""
    targets = sample.targets[sample.validation]
    row_weights = sample.weights[sample.validation]
    unit = dispersion(np.tensordot(prior, scores, axes=1), targets, row_weights, objective)
    pull = unit * _pull(sample, objective)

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
    found = minimize(relative_misfit, prior, jac=True, method="SLSQP", bounds=[(0, 1)] * len(prior), constraints=whole)
    weights: Floats = found.x.clip(0, 1)
    return weights / weights.sum() if np.isfinite(weights).all() else prior
