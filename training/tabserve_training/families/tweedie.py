"""The Tweedie deviance."""

from __future__ import annotations

from tabserve_training.backend import Tensor
from tabserve_training.families.log_link import LogLinkObjective
from tabserve_training.spec.recipes import Recipe


class TweedieObjective(LogLinkObjective):
    has_heavy_tail = True

    def loss(self, scores: Tensor, targets: Tensor, recipe: Recipe) -> Tensor:
        return self.family.deviance(targets, self.rate_tensor(scores))

    @property
    def tree_loss(self) -> str:
        return f"Tweedie:variance_power={self.family.power}"
