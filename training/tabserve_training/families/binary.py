"""Binary cross-entropy on one logit."""

from __future__ import annotations

import math

import numpy as np
from scipy.special import expit

from tabserve.common.arrays import Floats
from tabserve_training.families.base import Ops, Tensor
from tabserve_training.families.classes import ClassesObjective


class BinaryObjective(ClassesObjective):
    intercept_bounds = (-10, 10)
    saturation = -math.log(1e-7)

    def constant(self, targets: Floats, weights: Floats) -> Floats:
        return np.diff(self.log_counts(targets, weights))

    def loss_with_gradient(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        logits = scores[:, 0]
        losses = np.logaddexp(0, logits) - logits * targets
        return losses, expit(scores) - targets[:, None]

    @property
    def tree_loss(self) -> str:
        return "Logloss"

    def loss(self, ops: Ops, scores: Tensor, targets: Tensor) -> Tensor:
        logits = scores[..., 0]
        return ops.softplus(logits) - logits * targets
