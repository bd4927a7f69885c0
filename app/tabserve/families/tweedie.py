"""An amount that is often zero, such as what a policy costs in a year."""

from __future__ import annotations

from tabserve.common.arrays import Floats, Mask
from tabserve.families.log_link import Positive

DEFAULT_POWER = 1.5


class Tweedie(Positive):
    holds = "amounts that are not negative"

    @property
    def power(self) -> float:
        return self.target.power or DEFAULT_POWER

    def impossible(self, y: Floats) -> Mask:
        return y < 0

    def deviance(self, actual: Floats, predicted: Floats) -> Floats:
        """Plain arithmetic, so that the trainer can run it on Keras tensors too."""
        one, two = 1 - self.power, 2 - self.power
        best = actual**two / (one * two)
        ours = actual * predicted**one / one - predicted**two / two
        deviance: Floats = 2 * (best - ours)
        return deviance
