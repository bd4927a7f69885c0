"""How much of a held-out loss is luck, and choices that do not hang on it."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve_training.families.base import Objective
from tabserve_training.samples.sample import Sample

_NUDGE = 1e-4
_DOUBT = 2.0  # another deal of the rows moves a loss by more than its likelihood alone would say


def dispersion(scores: Floats, targets: Floats, weights: Floats, objective: Objective) -> float:
    """How much loss makes one unit of log likelihood: the variance of its slope over its curvature."""
    nudged = scores.copy()
    nudged[:, 0] += _NUDGE
    slopes = objective.loss_with_gradient(scores, targets)[1][:, 0]
    nudged_slopes = objective.loss_with_gradient(nudged, targets)[1][:, 0]
    curvature = weights @ (nudged_slopes - slopes) / _NUDGE
    return float(np.square(weights * slopes).sum() / max(curvature, 1e-12))


def loss_unit(sample: Sample, objective: Objective) -> float:
    """The `dispersion` before anything is learned."""
    scores = np.tile(sample.constant, (len(sample.rows), 1))
    return dispersion(scores, sample.targets, sample.weights, objective)


def likely_setting(settings: Floats, losses: Floats, unit: float) -> float:
    """The geometric mean of rising or falling `settings`, each counted by how likely its held-out loss makes it.

    The one with the least loss would jump from end to end of a flat stretch. `unit` is the `dispersion`.
    """
    logs = np.log(settings)
    if len(logs) == 1 or unit <= 0:
        return float(settings[losses.argmin()])
    likelihoods = np.exp((losses.min() - losses) / (_DOUBT * unit))
    return float(np.exp(np.average(logs, weights=likelihoods * abs(np.gradient(logs)))))
