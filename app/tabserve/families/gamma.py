"""An amount above zero whose errors are in proportion to it, such as the cost of a claim."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.families.log_link import Positive


class Gamma(Positive):
    holds = "amounts above zero"

    @property
    def power(self) -> float:
        return 2.0

    def impossible(self, y: Floats) -> Mask:
        return y <= 0

    def deviance(self, actual: Floats, predicted: Floats) -> Floats:
        ratio = actual / predicted
        deviance: Floats = 2 * (ratio - np.log(ratio) - 1)
        return deviance
