"""A plain stack of dense layers that was trained elsewhere, behind the scaler that it was trained with."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors, with_prefix
from tabserve.common.frozen import Frozen
from tabserve.common.scale import Scale, yeo_johnson
from tabserve.learners.attribution import Attribution, Sums, secant, through_softmax

_SELU_ALPHA = 1.6732632423543772
_SELU_GAIN = 1.0507009873554805
_LARGEST_EXPONENT = 88.0  # past it, single precision has no number
_erf = np.vectorize(math.erf, otypes=[float])


class NetworkInput(Frozen):
    """One input of the network."""

    column: int
    """Its position among the encoded columns."""
    level: int | None = None
    """For a one-hot feature, the position of the category that makes it 1."""
    scale: Scale = Scale()


class Stack(Frozen):
    features: tuple[NetworkInput, ...]
    steps: tuple[str, ...]
    """Keys of `STEPS`. Step `i` takes the tensors `i.<argument>` as its arguments."""


def _dense(x: Floats, kernel: Floats, bias: Floats) -> Floats:
    return x @ kernel + bias


def _rescale(x: Floats, gain: Floats, shift: Floats) -> Floats:
    return x * gain + shift


def _standardise(x: Floats, epsilon: Floats) -> Floats:
    """Each row on its own."""
    centred = x - x.mean(axis=1, keepdims=True)
    standardised: Floats = centred / np.sqrt(x.var(axis=1, keepdims=True) + epsilon)
    return standardised


def _leaky(x: Floats, slope: Floats) -> Floats:
    return np.where(x > 0, x, slope * x)


def _elu(x: Floats, alpha: Floats | float = 1.0) -> Floats:
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def _softplus(x: Floats) -> Floats:
    return np.logaddexp(0, x)


def _sigmoid(x: Floats) -> Floats:
    return np.exp(-_softplus(-x))


def _softmax(x: Floats) -> Floats:
    log_total: Floats = np.logaddexp.reduce(x, axis=1, keepdims=True)
    return np.exp(x - log_total)


ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "elu": _elu,
    "exponential": lambda x: np.exp(np.minimum(x, _LARGEST_EXPONENT)),
    "gelu": lambda x: x * (1 + _erf(x / math.sqrt(2))) / 2,
    "hard_sigmoid": lambda x: np.clip(x / 6 + 0.5, 0, 1),
    "leaky_relu": lambda x: np.maximum(x, 0.2 * x),
    "mish": lambda x: x * np.tanh(_softplus(x)),
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "selu": lambda x: _SELU_GAIN * _elu(x, _SELU_ALPHA),
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "softmax": _softmax,
    "softplus": _softplus,
    "softsign": lambda x: x / (1 + np.abs(x)),
    "tanh": np.tanh,
}
"""By their names in Keras, and with its default settings."""

STEPS: dict[str, Callable[..., Floats]] = {
    **ACTIVATIONS,
    "cap": lambda x, highest: np.minimum(x, highest),
    "dense": _dense,
    "leaky": _leaky,
    "rescale": _rescale,
    "standardise": _standardise,
}
"""Each goes from `[rows, units]` to `[rows, units]`; only `dense` changes the number of units."""


def _back(step: partial[Floats], start: Floats, end: Floats, gradient: Floats) -> Floats:
    """From the score's mean slopes in a step's outputs to those in its inputs, as these go from `start` to `end`."""
    if step.func is _dense:
        back: Floats = gradient @ step.keywords["kernel"].T
        return back
    if step.func is _softmax:
        return through_softmax(step(start), step(end), gradient)
    if step.func is _standardise:
        return _through_standardise(start, end, gradient, **step.keywords)
    return gradient * secant(step, start, end)


def _through_standardise(start: Floats, end: Floats, gradient: Floats, epsilon: Floats) -> Floats:
    """The step multiplies the centred units by a gain, and a product's change is each one's times the other's mean."""
    before, after = (np.sqrt(x.var(axis=1, keepdims=True) + epsilon) for x in (start, end))
    middle = (start + end) / 2
    middle -= middle.mean(axis=1, keepdims=True)
    gain_by_variance = -1 / (before * after * (before + after))
    through_gain = np.vecdot(gradient, middle)[:, None] * gain_by_variance * 2 * middle / middle.shape[1]
    centred = gradient * (1 / before + 1 / after) / 2 + through_gain
    back: Floats = centred - centred.mean(axis=1, keepdims=True)
    return back


class Dense:
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors) -> None:
        stack = Stack.model_validate(settings)
        self._features = stack.features
        self._steps = []
        for position, step in enumerate(stack.steps):
            own = with_prefix(tensors, str(position))
            arguments = {name: tensor.astype(np.float64) for name, tensor in own.items()}
            self._steps.append(partial(STEPS[step], **arguments))
        self.cost = sum(tensor.size for tensor in tensors.values())

    def __call__(self, columns: Floats) -> Floats:
        x = self._inputs(columns)
        for step in self._steps:
            x = step(x)
        return x

    def attribution(self, reference: Floats) -> Attribution:
        """As the network's: each step's mean slopes, on the way from the reference's mean inputs to a row's."""
        starts = self._stages(self._inputs(reference).mean(axis=0, keepdims=True))
        by_column = Sums(np.array([feature.column for feature in self._features]), reference.shape[1])

        def effects(columns: Floats, weights: Floats) -> Floats:
            stages = self._stages(self._inputs(columns))
            gradient: Floats = np.zeros(stages[-1].shape)
            gradient[:, : weights.shape[1]] = weights
            for position in reversed(range(len(self._steps))):
                gradient = _back(self._steps[position], starts[position], stages[position], gradient)
            return by_column(gradient * (stages[0] - starts[0]))

        return Attribution(starts[-1][0], effects)

    def _inputs(self, columns: Floats) -> Floats:
        x: Floats = np.empty((len(columns), len(self._features)))
        for position, feature in enumerate(self._features):
            x[:, position] = _scaled(feature, columns[:, feature.column])
        return x

    def _stages(self, inputs: Floats) -> list[Floats]:
        """What each step takes, and then what the last one gives."""
        stages = [inputs]
        for step in self._steps:
            stages.append(step(stages[-1]))
        return stages


def _scaled(feature: NetworkInput, values: Floats) -> Floats:
    """`[rows]` in and out."""
    scale = feature.scale
    if feature.level is not None:
        values = (values == feature.level).astype(float)
    if scale.clip_bounds is not None:
        values = values.clip(*scale.clip_bounds)
    if scale.power is not None:
        values = yeo_johnson(values, scale.power)
    return (values - scale.center) / scale.scale
