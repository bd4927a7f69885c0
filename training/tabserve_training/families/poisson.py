"""The Poisson deviance."""

from __future__ import annotations

from tabserve_training.families.base import Ops, Tensor
from tabserve_training.families.log_link import LogLinkObjective


class PoissonObjective(LogLinkObjective):
    counts = True

    def loss(self, ops: Ops, scores: Tensor, targets: Tensor) -> Tensor:
        rates = self.rate_tensor(ops, scores)
        surprise = ops.log(ops.where(targets > 0, targets, 1.0)) - ops.log(rates)
        return 2 * (targets * surprise - targets + rates)

    @property
    def tree_loss(self) -> str:
        return "Poisson"
