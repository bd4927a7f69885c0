"""What the families of classes share in training: cross-entropy, and Platt scaling or a temperature."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from tabserve.common.arrays import Floats
from tabserve.families.classes import Classes, ProbabilityCalibration
from tabserve_training.families.base import Baselines, Estimator, Evidence, Objective

_USUAL_CORRECTION = 0.1


class ClassesObjective(Objective):
    family: Classes
    has_dispersion = False
    intercept_bounds: ClassVar[tuple[float, float]]

    def log_counts(self, targets: Floats, weights: Floats) -> Floats:
        """`[classes]`, smoothed so that an absent class stays finite."""
        counts = np.bincount(targets.astype(int), weights, minlength=len(self.family.target.classes))
        logs: Floats = np.log(counts + 0.5)
        return logs

    def calibrate(self, evidence: Evidence) -> dict[str, Any]:
        """The slope stays positive, which keeps fields monotone."""
        outcomes = evidence.held_out
        weights = outcomes.weight / outcomes.weight.mean()
        actual = np.arange(len(outcomes)), outcomes.y.astype(int)

        def misfit(parameters: Floats) -> float:
            logits = evidence.held_out_scores * np.exp(parameters[0]) + parameters[1]
            given = self.family.probabilities(logits)[actual]
            loss = -weights @ np.log(np.maximum(given, 1e-300))
            # Most scores are calibrated as they come, and a few are far off: a prior with heavy tails.
            doubt = 2 * np.log1p(np.square(parameters / _USUAL_CORRECTION)).sum()
            return float(loss + doubt)

        log_slope, intercept = minimize(misfit, np.zeros(2), bounds=[(-15, 3), self.intercept_bounds]).x
        return ProbabilityCalibration(slope=math.exp(log_slope), intercept=intercept).model_dump()

    def baselines(self) -> Baselines:
        return Baselines(DummyClassifier(), LogisticRegression(max_iter=300), HistGradientBoostingClassifier())

    def baseline_expected(self, baseline: Estimator, columns: Floats, exposure: Floats) -> Floats:
        probabilities = np.zeros((len(exposure), len(self.family.target.classes)))
        probabilities[:, baseline.classes_.astype(int)] = baseline.predict_proba(columns)
        return probabilities
