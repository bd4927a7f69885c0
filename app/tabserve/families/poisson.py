"""A count, such as a policy's claims."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.families.log_link import Positive


class Poisson(Positive):
    holds = "counts, which are not negative"

    @property
    def power(self) -> float:
        return 1.0

    def impossible(self, y: Floats) -> Mask:
        return y < 0

    def deviance(self, actual: Floats, predicted: Floats) -> Floats:
        ratio = np.where(actual > 0, actual / predicted, 1.0)
        deviance: Floats = 2 * (actual * np.log(ratio) - actual + predicted)
        return deviance
