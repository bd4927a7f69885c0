"""What Poisson, Gamma and Tweedie share: a positive rate from one score, and a variance that is a power of the mean."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.frozen import Frozen
from tabserve.common.scale import Scale
from tabserve.families import metrics
from tabserve.families.amounts import Amounts, precision_for
from tabserve.families.outcomes import Outcomes
from tabserve.families.shape import Columns

FARTHEST_SCORE = 12.0
"""A rate stays within this many factors of e of the table's, so that it is positive and finite."""
_TINY = 1e-300


class Positive(Amounts):
    deciding_metric = "deviance"
    side_metrics = ("mae", "rmse", "r2")
    has_factors = True

    @property
    @abstractmethod
    def power(self) -> float:
        """The variance is proportional to the mean to this power."""

    @abstractmethod
    def deviance(self, actual: Floats, predicted: Floats) -> Floats:
        """Elementwise, for positive predictions."""

    def link(self, calibration: Mapping[str, Any], scale: Scale) -> LogLink:
        return LogLink(self, RateCalibration.model_validate(calibration))

    def row_losses(self, outcomes: Outcomes, expected: Floats) -> Floats:
        rate = np.maximum(expected / outcomes.exposure, _TINY)
        return self.deviance(outcomes.rate.clip(min=0), rate)  # a recovery has no deviance of its own

    def measure(self, outcomes: Outcomes, expected: Floats) -> dict[str, float]:
        own = {
            "deviance": metrics.mean(self.row_losses(outcomes, expected), outcomes.rate_weight),
            "gini": metrics.gini(outcomes.rate, expected / outcomes.exposure, outcomes.rate_weight),
        }
        return own | super().measure(outcomes, expected)

    def to_stable_scale(self, amounts: Floats) -> Floats:
        """Elementwise, to the scale on which outcomes vary about equally whatever their mean."""
        exponent = 1 - self.power / 2
        return amounts**exponent if exponent else np.log(np.maximum(amounts, _TINY))

    def from_stable_scale(self, stabilised: Floats) -> Floats:
        exponent = 1 - self.power / 2
        return np.maximum(stabilised, 0) ** (1 / exponent) if exponent else np.exp(stabilised)


class RateCalibration(Frozen):
    level: float
    """The rate at a score of zero, which makes the training rows add up to their total."""
    sizes: tuple[float, ...]
    """Rising predictions. Between them the ends of an interval are interpolated, and beyond them held."""
    below: tuple[float, ...]
    above: tuple[float, ...]
    """How far the ends are from a prediction of each size. All are on the variance-stabilising scale."""
    whole: bool = False
    """Whether the outcomes were whole numbers, as the ends of an interval then are."""
    slope: float = 1.0
    """What multiplies the score, once a version is recalibrated."""


def relative_rates(scores: Floats) -> Floats:
    """From `[rows, 1]` to `[rows]`."""
    rates: Floats = np.exp(scores[:, 0].clip(-FARTHEST_SCORE, FARTHEST_SCORE))
    return rates


class LogLink:
    def __init__(self, family: Positive, calibration: RateCalibration) -> None:
        self._family = family
        self._whole = calibration.whole
        self._level = calibration.level
        self._slope = calibration.slope
        self._sizes = np.array(calibration.sizes)
        self._reaches = np.array([calibration.below, calibration.above])
        self._precision = precision_for(calibration.level)
        self.last_digit = 1 / self._precision
        self._min = max(family.target.min or 0.0, 0.0)
        self._max = math.inf if family.target.max is None else family.target.max

    def expected(self, scores: Floats) -> Floats:
        rate = self._rounded(self._level * relative_rates(scores) ** self._slope)
        return rate.clip(self._min, self._max)[:, None]

    def columns(self, scores: Floats, exposure: Floats | None) -> Columns:
        rate = self.expected(scores)[:, 0]
        units = 1.0 if exposure is None else exposure
        prediction = rate * units
        lower, upper = self._ends(prediction)
        lower = np.maximum(lower, self._min * units)
        if self._max < math.inf:
            upper = np.minimum(upper, self._max * units)
        lower = np.minimum(lower, prediction)
        upper = np.maximum(upper, prediction)
        if self._whole:
            lower = np.floor(lower)
            upper = np.ceil(upper)
        columns = {"prediction": prediction, "lower": lower, "upper": upper}
        return columns if exposure is None else columns | {"rate": rate}

    def _ends(self, prediction: Floats) -> Floats:
        """`[2, rows]`. Without any exposure nothing can happen, so both are zero."""
        size = self._family.to_stable_scale(prediction)
        reaches = [np.interp(size, self._sizes, reach) for reach in self._reaches]
        ends = self._family.from_stable_scale(size + np.array(reaches)) * (prediction > 0)
        return np.rint(ends) if self._whole else self._rounded(ends)

    def _rounded(self, values: Floats) -> Floats:
        rounded: Floats = np.rint(values * self._precision) / self._precision
        return rounded
