"""From a network's raw outputs to a bounded prediction with its interval, or to calibrated probabilities."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tabserve.model.encoding import Scale
from tabserve.model.fields import Floats, Indices, Record, Target

LEVEL = 0.9
_DIGITS = 8
_PROBABILITY_DECIMALS = 10


class IntervalCalibration(Record):
    """An interval's half-width is `factor * exp(weights · signs)`, with each sign of difficulty held in its range."""

    factor: float
    weights: tuple[float, float]
    low: tuple[float, float]
    high: tuple[float, float]
    center: float
    spread: float
    """The target's mean and standard deviation."""


class ProbabilityCalibration(Record):
    slope: float = 1.0
    intercept: float = 0.0


@dataclass(slots=True)
class Estimates:
    prediction: Floats
    lower: Floats
    upper: Floats


@dataclass(slots=True)
class Choices:
    prediction: Indices
    probabilities: Floats


def difficulty_signs(raw: Floats, prediction: Floats, center: float, spread: float) -> Floats:
    """Two rows: the size of each prediction, and the network's own estimate of its log error."""
    return np.array([np.arcsinh((prediction - center) / spread), raw[:, 1]])


class RegressionOutput:
    def __init__(self, target: Target, scale: Scale, calibration: IntervalCalibration) -> None:
        self._scale = scale
        self._calibration = calibration
        self._min = -math.inf if target.min is None else target.min
        self._max = math.inf if target.max is None else target.max
        self._low, self._high = np.array(calibration.low)[:, None], np.array(calibration.high)[:, None]
        self._weights = np.array(calibration.weights)
        # Rounding far below the model's precision hides the last-bit noise of batched arithmetic.
        self._shift = 10.0 ** (_DIGITS - math.floor(math.log10(calibration.spread)))

    def __call__(self, raw: Floats) -> Estimates:
        if len(raw) == 1:
            return self._one(*raw.tolist()[0])
        calibration = self._calibration
        prediction = self._bounded(self._scale.invert(raw[:, 0]))
        signs = difficulty_signs(raw, prediction, calibration.center, calibration.spread)
        width = calibration.factor * np.exp(self._weights @ signs.clip(self._low, self._high, out=signs))
        ends = np.array([prediction, prediction - width, prediction + width])
        ends *= self._shift
        np.rint(ends, out=ends)
        ends /= self._shift
        self._bounded(ends)
        return Estimates(ends[0], ends[1], ends[2])

    def _bounded(self, values: Floats) -> Floats:
        return values.clip(self._min, self._max, out=values)

    def _one(self, value: float, difficulty: float) -> Estimates:
        """The same sums on plain floats: on one row, NumPy's overhead would cost as much as the network."""
        fit, least, most, shift = self._calibration, self._min, self._max, self._shift
        prediction = min(max(float(self._scale.invert(value)), least), most)
        size = min(max(math.asinh((prediction - fit.center) / fit.spread), fit.low[0]), fit.high[0])
        difficulty = min(max(difficulty, fit.low[1]), fit.high[1])
        width = fit.factor * math.exp(fit.weights[0] * size + fit.weights[1] * difficulty)
        ends = (prediction, prediction - width, prediction + width)
        array = np.array([min(max(round(end * shift) / shift, least), most) for end in ends])
        return Estimates(array[:1], array[1:2], array[2:])


class ClassOutput:
    def __init__(self, target: Target, calibration: ProbabilityCalibration) -> None:
        self._threshold = target.threshold if target.task == "binary" else None
        self._calibration = calibration

    def __call__(self, raw: Floats) -> Choices:
        logits = raw * self._calibration.slope + self._calibration.intercept
        probabilities = softmax(logits).round(_PROBABILITY_DECIMALS)
        if self._threshold is None:
            return Choices(probabilities.argmax(axis=1), probabilities)
        return Choices((probabilities[:, 1] >= self._threshold).astype(np.intp), probabilities)


def softmax(logits: Floats) -> Floats:
    """A single column is the logit of the second of two classes."""
    if logits.shape[1] == 1:
        logits = np.concatenate([np.zeros_like(logits), logits], axis=1)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares
