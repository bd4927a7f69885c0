"""Calibrating intervals and probabilities on rows that the answering members never learned from."""

from __future__ import annotations

import math

import numpy as np
from scipy.optimize import minimize

from tabserve.model.fields import Floats
from tabserve.model.outputs import LEVEL, IntervalCalibration, ProbabilityCalibration, difficulty_signs, softmax

_WIDTH_PRIOR = 4.0
_PROBABILITY_PRIOR = 10.0


def calibrate_interval(raw: Floats, prediction: Floats, y: Floats, center: float, spread: float) -> IntervalCalibration:
    """Normalised conformal prediction: the factor is a quantile of each error divided by its expected size."""
    errors = np.maximum(np.abs(y - prediction), 1e-6 * spread)
    signs = difficulty_signs(raw, prediction, center, spread).T
    low, high = np.quantile(signs, (0.005, 0.995), axis=0)
    signs = np.clip(signs, low, high)
    centred = signs - signs.mean(axis=0)

    def misfit(weights: Floats) -> float:
        # The Laplace likelihood with the overall scale solved for, pulled toward one width for all rows.
        return float(
            len(y) * np.log(np.mean(errors * np.exp(-centred @ weights))) + _WIDTH_PRIOR * weights @ weights / 2
        )

    weights = minimize(misfit, np.zeros(2), bounds=[(-3, 3), (0, 2)]).x
    scores = np.sort(errors / np.exp(signs @ weights))
    factor = scores[min(math.ceil((len(y) + 1) * LEVEL), len(y)) - 1]
    return IntervalCalibration(
        factor=factor, weights=tuple(weights), low=tuple(low), high=tuple(high), center=center, spread=spread
    )


def calibrate_probabilities(logits: Floats, y: Floats) -> ProbabilityCalibration:
    """Platt scaling, or a temperature for several classes. The slope stays positive, which keeps fields monotone."""

    def misfit(parameters: Floats) -> float:
        shares = softmax(logits * np.exp(parameters[0]) + parameters[1])[np.arange(len(y)), y.astype(int)]
        return float(-np.log(np.maximum(shares, 1e-300)).sum() + _PROBABILITY_PRIOR * parameters @ parameters / 2)

    log_slope, intercept = minimize(misfit, np.zeros(2), bounds=[(-15, 3), (-10, 10)]).x
    return ProbabilityCalibration(slope=math.exp(log_slope), intercept=intercept if logits.shape[1] == 1 else 0.0)
