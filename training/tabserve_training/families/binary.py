"""Binary cross-entropy on one logit."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from tabserve.common.arrays import Floats
from tabserve.families.base import Family
from tabserve.families.classes import ProbabilityCalibration
from tabserve_training.families.base import Evidence, Ops, Tensor
from tabserve_training.families.classes import ClassesObjective

_HIGHEST_FLOOR = 0.01
_LARGEST_EXPONENT = 700


class BinaryObjective(ClassesObjective):
    intercept_bounds = (-10, 10)
    saturation = -math.log(1e-7)

    def __init__(self, family: Family) -> None:
        super().__init__(family)
        self.worse_way = -1 if family.target.adverse == family.target.labels[0] else 1

    def derivatives(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        means = _logistic(scores)
        return targets - means, means * (1 - means)

    def constant(self, targets: Floats, weights: Floats) -> Floats:
        return np.diff(self.log_counts(targets, weights)[:2])

    def loss_with_gradient(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        logits = scores[:, 0]
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))  # `logaddexp` takes five times as long
        return softplus - logits * targets, _logistic(scores) - targets[:, None]

    def calibrate(self, evidence: Evidence) -> dict[str, Any]:
        """No probability is nearer to 0 or 1 than the table has the rows to show."""
        if evidence.keeps_slope:
            return ProbabilityCalibration(intercept=_balancing_intercept(evidence)).model_dump()
        calibration = super().calibrate(evidence)
        if evidence.is_printed:
            return calibration
        logits = evidence.held_out_scores[:, 0] * calibration["slope"] + calibration["intercept"]
        rows = max(len(evidence.known), evidence.known.weight.sum())  # a weight may count the rows behind one
        counts = evidence.held_out.weight * rows / evidence.held_out.weight.sum()
        return calibration | {"hold": (_least_logit(logits, counts), -_least_logit(-logits, counts))}

    @property
    def tree_loss(self) -> str:
        return "Logloss"

    def loss(self, ops: Ops, scores: Tensor, targets: Tensor) -> Tensor:
        logits = scores[..., 0]
        return ops.softplus(logits) - logits * targets


def _logistic(logits: Floats) -> Floats:
    """`expit`, in a third of its time."""
    means: Floats = 1 / (1 + np.exp(np.minimum(-logits, _LARGEST_EXPONENT)))
    return means


def _balancing_intercept(evidence: Evidence) -> float:
    known, logits = evidence.known, evidence.known_scores()[:, 0]
    actual = np.average(known.y, weights=known.weight).clip(1e-9, 1 - 1e-9)
    reach = np.abs(logits).max() + abs(logit(actual))
    return float(brentq(lambda shift: np.average(expit(logits + shift), weights=known.weight) - actual, -reach, reach))


def _least_logit(logits: Floats, counts: Floats) -> float:
    """That of half an event among the safest rows, so many of them that one is due. A logit counts for several."""
    order = np.argsort(logits)
    events = np.cumsum(counts[order] * expit(logits[order]))
    safest = counts[order][: np.count_nonzero(events < 1) + 1].sum()
    return float(logit(min(0.5 / safest, _HIGHEST_FLOOR)))
