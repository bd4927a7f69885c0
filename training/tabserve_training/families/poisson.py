"""The Poisson deviance."""

from __future__ import annotations

from tabserve_training.backend import Tensor, ops
from tabserve_training.families.log_link import LogLinkObjective
from tabserve_training.spec.recipes import Recipe


class PoissonObjective(LogLinkObjective):
    counts = True

    def loss(self, scores: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
        rates = self.rate_tensor(scores)
        surprise = ops.log(ops.where(targets > 0, targets, 1.0)) - ops.log(rates)
        return 2 * (targets * surprise - targets + rates)

    @property
    def tree_loss(self) -> str:
        return "Poisson"
