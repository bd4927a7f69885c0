"""Binary cross-entropy on one logit."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import expit

from tabserve.common.arrays import Floats
from tabserve_training.backend import Tensor, ops
from tabserve_training.families.classes import ClassesObjective
from tabserve_training.spec.recipes import Recipe

_SATURATED = -math.log(1e-7)  # the logit at which Keras clips a probability


class BinaryObjective(ClassesObjective):
    intercept_bounds = (-10, 10)

    def constant(self, targets: Floats, weights: Floats) -> Floats:
        return np.diff(self.log_counts(targets, weights))

    def loss_with_gradient(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        logits = scores[:, 0]
        losses = np.logaddexp(0, logits) - logits * targets
        return losses, expit(scores) - targets[:, None]

    @property
    def tree_loss(self) -> str:
        return "Logloss"

    def loss(self, scores: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
        logits = scores[..., 0]
        if not recipe.from_logits:
            logits = ops.clip(logits, -_SATURATED, _SATURATED)
        return ops.softplus(logits) - logits * targets
