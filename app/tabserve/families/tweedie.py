"""The Tweedie distributions: Poisson at power 1, Gamma at power 2, and the compound of the two between them."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.families.log_link import Positive

DEFAULT_POWER = 1.5


class Poisson(Positive):
    """A count, such as a policy's claims."""

    @property
    def power(self) -> float:
        return 1.0

    def impossible(self, y: Floats) -> Mask:
        return y < 0

    def deviance(self, actual: Floats, predicted: Floats) -> Floats:
        ratio = np.where(actual > 0, actual / predicted, 1.0)
        deviance: Floats = 2 * (actual * np.log(ratio) - actual + predicted)
        return deviance


class Gamma(Positive):
    """An amount above zero whose errors are in proportion to it, such as the cost of a claim."""

    @property
    def power(self) -> float:
        return 2.0

    def impossible(self, y: Floats) -> Mask:
        return y <= 0

    def deviance(self, actual: Floats, predicted: Floats) -> Floats:
        ratio = actual / predicted
        deviance: Floats = 2 * (ratio - np.log(ratio) - 1)
        return deviance


class Tweedie(Positive):
    """An amount that is often zero, such as what a policy costs in a year."""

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
