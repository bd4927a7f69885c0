"""Cross-entropy on one logit a class."""

from __future__ import annotations

import numpy as np
from scipy.special import log_softmax

from tabserve.common.arrays import Floats
from tabserve_training.families.base import Objective, Ops, Tensor
from tabserve_training.families.binary import BinaryObjective
from tabserve_training.families.classes import ClassesObjective


class MulticlassObjective(ClassesObjective):
    intercept_bounds = (0, 0)  # the same shift of every logit would change nothing

    def constant(self, targets: Floats, weights: Floats) -> Floats:
        logs = self.log_counts(targets, weights)
        centred: Floats = logs - logs.mean()
        return centred

    def one_at_a_time(self, targets: Floats) -> list[tuple[Objective, Floats]]:
        """Each class against the rest."""
        binary = BinaryObjective(self.family)
        return [(binary, (targets == position).astype(float)) for position in range(len(self.family.target.classes))]

    def loss_with_gradient(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        actual = np.arange(len(targets)), targets.astype(int)
        logs = log_softmax(scores, axis=1)
        gradient = np.exp(logs)
        gradient[actual] -= 1
        return -logs[actual], gradient

    @property
    def tree_loss(self) -> str:
        return "MultiClass"

    def loss(self, ops: Ops, scores: Tensor, targets: Tensor) -> Tensor:
        is_actual = ops.one_hot(ops.cast(targets, "int32"), scores.shape[-1])
        return -ops.sum(is_actual * ops.log_softmax(scores), axis=-1)
