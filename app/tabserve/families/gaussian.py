"""A number of either sign, fitted by squared error."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.frozen import Frozen
from tabserve.common.scale import Scale
from tabserve.families.amounts import Amounts, precision_for
from tabserve.families.outcomes import Outcomes
from tabserve.families.shape import Columns
from tabserve.families.target import Target


class Gaussian(Amounts):
    deciding_metric = "rmse"

    def link(self, calibration: Mapping[str, Any], scale: Scale) -> IdentityLink:
        return IdentityLink(self.target, scale, IntervalCalibration.model_validate(calibration))

    def row_losses(self, outcomes: Outcomes, expected: Floats) -> Floats:
        return np.square(expected - outcomes.y) / outcomes.exposure


class IntervalCalibration(Frozen):
    """An interval's half-width is `factor * exp(weights · signs)`, with each sign of error held in its range."""

    factor: float
    weights: tuple[float, float]
    low: tuple[float, float]
    high: tuple[float, float]
    center: float
    spread: float
    """The target's mean and standard deviation."""
    shift: float = 0.0
    """Added to every value, so that the training rows add up to their total."""
    slope: float = 1.0
    """What multiplies every value before that, once a version is recalibrated."""


def error_signs(scores: Floats, prediction: Floats, center: float, spread: float) -> Floats:
    """`[2, rows]`: the size of each prediction, and the network's own estimate of its log error."""
    size = np.arcsinh((prediction - center) / spread)
    return np.array([size, scores[:, 1]])


class IdentityLink:
    """The two scores of a row are its scaled value and its error score."""

    def __init__(self, target: Target, scale: Scale, calibration: IntervalCalibration) -> None:
        self._scale = scale
        self._calibration = calibration
        self._min = -math.inf if target.min is None else target.min
        self._max = math.inf if target.max is None else target.max
        self._low = np.array(calibration.low)[:, None]
        self._high = np.array(calibration.high)[:, None]
        self._weights = np.array(calibration.weights)
        self._precision = precision_for(calibration.spread)
        self.last_digit = 1 / self._precision

    def expected(self, scores: Floats) -> Floats:
        return self._rounded(self._value(scores))[:, None]

    def columns(self, scores: Floats, exposure: Floats | None) -> Columns:
        if exposure is not None:
            return self._with_exposure(scores, exposure)
        find_ends = self._ends_of_one if len(scores) == 1 else self._ends
        ends = find_ends(scores)
        return {"prediction": ends[0], "lower": ends[1], "upper": ends[2]}

    def _with_exposure(self, scores: Floats, exposure: Floats) -> Columns:
        """An outcome is a sum over its exposure, so its spread grows as the root of that."""
        rate, *ends = self._ends(scores)
        prediction = rate * exposure
        lower, upper = (prediction + (end - rate) * np.sqrt(exposure) for end in ends)
        if self._min > -math.inf:
            lower = np.maximum(lower, self._min * exposure)
        return {"prediction": prediction, "rate": rate, "lower": lower, "upper": upper}

    def _value(self, scores: Floats) -> Floats:
        value: Floats = self._scale.invert(scores[:, 0]) * self._calibration.slope
        value += self._calibration.shift
        return value.clip(self._min, self._max, out=value)

    def _rounded(self, values: Floats) -> Floats:
        values *= self._precision
        np.rint(values, out=values)
        values /= self._precision
        return values.clip(self._min, self._max, out=values)

    def _ends(self, scores: Floats) -> Floats:
        """`[3, rows]`: the prediction, and its lower and upper ends."""
        fit = self._calibration
        value = self._value(scores)
        signs = error_signs(scores, value, fit.center, fit.spread)
        signs.clip(self._low, self._high, out=signs)
        width = fit.factor * np.exp(self._weights @ signs)
        return self._rounded(np.array([value, value - width, value + width]))

    def _ends_of_one(self, scores: Floats) -> Floats:
        """The same sums on plain floats: on one row, NumPy's overhead would cost as much as the network."""
        fit = self._calibration
        score, error_score = scores.tolist()[0]
        value = _clip(float(self._scale.invert(score)) * fit.slope + fit.shift, self._min, self._max)
        size = math.asinh((value - fit.center) / fit.spread)
        size = _clip(size, fit.low[0], fit.high[0])
        error_score = _clip(error_score, fit.low[1], fit.high[1])
        size_weight, error_weight = fit.weights
        width = fit.factor * math.exp(size_weight * size + error_weight * error_score)
        ends = []
        for end in (value, value - width, value + width):
            rounded = round(end * self._precision) / self._precision
            ends.append([_clip(rounded, self._min, self._max)])
        return np.array(ends)


def _clip(value: float, low: float, high: float) -> float:
    if value < low:
        return low
    return high if value > high else value
