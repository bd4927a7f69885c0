"""The Gamma deviance."""

from __future__ import annotations

from tabserve_training.families.base import Ops, Tensor
from tabserve_training.families.log_link import LogLinkObjective


class GammaObjective(LogLinkObjective):
    boosting_loss = "gamma"
    has_heavy_tail = True

    def loss(self, ops: Ops, scores: Tensor, targets: Tensor) -> Tensor:
        # The rows that pad a batch have a target of zero.
        ratio = ops.where(targets > 0, targets, 1.0) / self.rate_tensor(ops, scores)
        return 2 * (ratio - ops.log(ratio) - 1)

    @property
    def tree_loss(self) -> str:
        return "Tweedie:variance_power=1.99"  # CatBoost has no Gamma loss, and this is all but one
