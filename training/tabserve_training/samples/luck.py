"""How much of a held-out loss is luck, and choices that do not hang on it."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve_training.families.base import Objective
from tabserve_training.samples.sample import Sample

_NUDGE = 1e-4
_NEARLY_BEST = 3.0  # in units of log likelihood
_PAST_THE_FALL = 1.4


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


def steady_length(losses: Floats, unit: float) -> int:
    """How many steps to take, from the held-out loss after each. `unit` is the `dispersion`.

    The lowest point lies anywhere on a flat stretch, as the deal has it. Where the fall ends is far steadier.
    """
    end_of_fall = int(np.argmax(losses <= losses.min() + _NEARLY_BEST * unit)) + 1
    return min(round(_PAST_THE_FALL * end_of_fall), len(losses))
