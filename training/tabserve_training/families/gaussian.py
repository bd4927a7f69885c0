"""Squared error, with intervals by normalised conformal prediction."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from tabserve.common.arrays import Floats
from tabserve.families.amounts import LEVEL
from tabserve.families.gaussian import IntervalCalibration, error_signs
from tabserve.families.outcomes import Outcomes
from tabserve_training.families.base import Baselines, Estimator, Evidence, Objective, Ops, Tensor

_WIDTH_PRIOR = 4.0
_BALANCING_STEPS = 30
_LARGEST_SURPRISE = 10.0


class GaussianObjective(Objective):
    has_error_score = True
    scales_target = True

    def constant(self, targets: Floats, weights: Floats) -> Floats:
        return np.array([np.average(targets, weights=weights)])

    def loss(self, ops: Ops, scores: Tensor, targets: Tensor) -> Tensor:
        return ops.square(scores[..., 0] - targets)

    def loss_with_gradient(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        errors = scores[:, 0] - targets
        return np.square(errors), 2 * errors[:, None]

    def derivatives(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        return targets - scores, np.ones(len(scores))

    @property
    def tree_loss(self) -> str:
        return "RMSE"

    def error_loss(self, ops: Ops, scores: Tensor, targets: Tensor) -> Tensor:
        """Has the gradient of a Laplace likelihood in its log scale, capped so that one outlier cannot upset it."""
        error = ops.abs(scores[..., 0] - targets)
        error_score = scores[..., 1]
        surprise = error * ops.exp(ops.minimum(-error_score, 30.0))
        return error_score * ops.stop_gradient(1 - ops.minimum(surprise, _LARGEST_SURPRISE))

    def calibrate(self, evidence: Evidence) -> dict[str, Any]:
        target = self.family.target
        center = float(evidence.known.rate.mean())
        spread = float(evidence.known.rate.std()) or 1.0
        scores = evidence.held_out_scores
        shift = self._balancing_shift(evidence) if evidence.balance else 0.0
        unbounded = evidence.scale.invert(scores[:, 0]) + shift
        prediction = np.clip(unbounded, target.min, target.max)
        held_out = evidence.held_out
        errors = np.abs(held_out.rate - prediction) * np.sqrt(held_out.exposure)
        errors = np.maximum(errors, 1e-6 * spread)

        signs = error_signs(scores, prediction, center, spread).T
        low, high = np.quantile(signs, (0.005, 0.995), axis=0)
        signs = np.clip(signs, low, high)
        weights = _width_weights(errors, signs)
        relative_errors = np.sort(errors / np.exp(signs @ weights))
        rank = min(math.ceil((len(errors) + 1) * LEVEL), len(errors))
        calibration = IntervalCalibration(
            factor=relative_errors[rank - 1],
            weights=tuple(weights),
            low=tuple(low),
            high=tuple(high),
            center=center,
            spread=spread,
            shift=shift,
        )
        return calibration.model_dump()

    def widened(self, calibration: dict[str, Any], factor: float) -> dict[str, Any]:
        return calibration | {"factor": factor * calibration["factor"]}

    def _balancing_shift(self, evidence: Evidence) -> float:
        """Found in steps, since a value held at one of the target's bounds does not move."""
        target = self.family.target
        known = evidence.known
        values = evidence.scale.invert(evidence.known_scores()[:, 0])
        actual = np.clip(np.average(known.rate, weights=known.rate_weight), target.min, target.max)
        shift = 0.0
        for _ in range(_BALANCING_STEPS):
            bounded = np.clip(values + shift, target.min, target.max)
            shift += float(actual - np.average(bounded, weights=known.rate_weight))
        return shift

    def baselines(self) -> Baselines:
        # The tiny ridge is least squares that stays defined when columns repeat each other.
        return Baselines(DummyRegressor(), Ridge(1e-3), HistGradientBoostingRegressor())

    def baseline_expected(self, baseline: Estimator, columns: Floats, exposure: Floats) -> Floats:
        target = self.family.target
        return np.asarray(np.clip(baseline.predict(columns), target.min, target.max) * exposure)

    def self_check_tolerance(self, answers: Floats, outcomes: Outcomes) -> float:
        return 1e-3 * float(outcomes.rate.std())


def _width_weights(errors: Floats, signs: Floats) -> Floats:
    """How much each sign of a large error, `[rows, 2]`, widens an interval."""
    centred = signs - signs.mean(axis=0)

    def misfit(weights: Floats) -> float:
        # The Laplace likelihood with the overall scale solved for, pulled toward one width for all rows.
        scale = np.mean(errors * np.exp(-centred @ weights))
        return float(len(errors) * np.log(scale) + _WIDTH_PRIOR * weights @ weights / 2)

    weights: Floats = minimize(misfit, np.zeros(2), bounds=[(-3, 3), (0, 2)]).x
    return weights
