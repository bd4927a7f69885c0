"""Whether held-out rows need the richer of two models. Every keep or drop is decided here, and so is going live."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve_training.data.groups import group_sums

_BY_CHANCE = 0.01
_NUDGE = 1e-3


def bar(tested: float = 1) -> float:
    """In standard errors: what the best of so many tests passes by chance one time in a hundred."""
    return -NormalDist().inv_cdf(_BY_CHANCE / tested)


@dataclass(frozen=True)
class Comparison:
    gain: float
    """By how much the richer model's loss is lower."""
    standard_errors: float

    def is_clear(self, tested: int = 1, least_gain: float = 0.0) -> bool:
        return self.gain > least_gain and self.standard_errors > bar(tested)

    def credit(self, tested: int, least_gain: float) -> float:
        """From 0 where it is only just clear to 1 where it is well past that, so that one more row makes no step."""
        margins = self.standard_errors - bar(tested), self.gain / max(least_gain, 1e-12) - 1
        return float(np.clip(min(margins), 0, 1))

    def __str__(self) -> str:
        return f"{self.standard_errors:z.1f} standard errors"


def compare(losses: Callable[[Floats], Floats], plainer: Floats, richer: Floats, groups: Indices | None) -> Comparison:
    """`losses` gives each row's, weighted, from either model's held-out answers. A group's rows count as one draw.

    The test is of the first step from one model toward the other, as in Clark and West (2007). The whole difference
    also holds the richer model's own noise, and a test of that needs four times the rows to find a real effect.
    """
    before = losses(plainer)
    nudged = plainer + _NUDGE * (richer - plainer)
    pulls = group_sums(before - losses(nudged), groups)
    spread = pulls.std() * np.sqrt(len(pulls))
    return Comparison(float((before - losses(richer)).sum()), float(pulls.sum() / spread) if spread else 0.0)
