"""The Tweedie deviance."""

from __future__ import annotations

from tabserve.common.arrays import Floats
from tabserve_training.families.base import Ops, Tensor
from tabserve_training.families.log_link import LogLinkObjective


class TweedieObjective(LogLinkObjective):
    has_heavy_tail = True

    def loss(self, ops: Ops, scores: Tensor, targets: Tensor) -> Tensor:
        return self.family.deviance(targets, self.rate_tensor(ops, scores))

    def boosting_penalty(self, rates: Floats, weights: Floats) -> float:
        """No one outcome can then move a leaf by more than one step. Unchecked, a giant overflows the link."""
        return float((rates * weights).max())

    @property
    def tree_loss(self) -> str:
        return f"Tweedie:variance_power={self.family.power}"
