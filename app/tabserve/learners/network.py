"""The ensemble's forward pass in NumPy.

Weights are stored in single precision and run in double, so that a row's answer does not depend on its batch.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices, Tensors
from tabserve.common.frozen import Frozen
from tabserve.learners.attribution import Attribution, Sums, secant
from tabserve.learners.base import in_blocks
from tabserve.learners.one_hot import OneHot
from tabserve.learners.pieces import Pieces, PieceTable

_LINE = 8  # numbers in a cache line
_TINY = 1e-300
_LARGEST_EXPONENT = 600
_FEWEST_ROWS, _MOST_ROWS = 128, 512  # in a block
_CACHED_UNITS = 2**17
_SMALL_PRODUCT = 820_000  # multiply-adds, a little under OpenBLAS's limit


class Architecture(Frozen):
    members: int
    hidden: tuple[int, ...]
    """Widths of the ReLU layers."""
    outputs: int
    """The family's scores, with its error score if it has one."""
    smooth_clip: float | None = None
    parameters: int


class Network:
    """Members are stacked on the first axis of every kernel, and their outputs are averaged.

    A monotone field reaches the output only through its `monotone` pieces, each multiplied by a slope that the
    other fields set and softplus keeps positive. No weights can therefore turn its direction.
    """

    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, members: Indices | slice = slice(None)) -> None:
        architecture = Architecture.model_validate(settings)
        self.cost = architecture.parameters
        self._outputs = architecture.outputs
        self._trend = Pieces(tensors, "trend")
        self._trend_kernel = tensors["linear.kernel"][members].mean(axis=0, dtype=np.float64)
        self._monotone = Pieces(tensors, "monotone")

        kernels, biases = _layers(tensors, len(architecture.hidden) + 1, members)
        self._head_bias = biases[-1]
        self._members = len(self._head_bias)
        self._block = _block_rows(self._members, max(architecture.hidden, default=1))
        self._first = _FirstLayer(tensors, kernels[0], members, architecture.smooth_clip)
        self._hidden_biases = biases[:-1]
        self._later = list(map(_aligned, kernels[1:]))
        # Each layer's, `[members, 1, units]`, with None for the head. The first has its members side by side.
        self._floors: list[Floats | None] = [*(-bias for bias in self._hidden_biases), None]
        if self._hidden_biases:
            self._floors[0] = self._first.side_by_side(-biases[0])

    def __call__(self, columns: Floats) -> Floats:
        if len(columns) <= self._block:
            return self._forward(self._floors, columns)
        # Repeated for each row of a block, since NumPy takes twice as long where it must broadcast.
        floors = [None if floor is None else floor.repeat(self._block, axis=-2) for floor in self._floors]
        return in_blocks(partial(self._forward, floors), columns, self._block)

    def _forward(self, floors: list[Floats | None], columns: Floats) -> Floats:
        units, error_score = self._first(columns, floors[0])  # [members, rows, units]
        for kernel, floor in zip(self._later, floors[1:], strict=True):
            units = units @ kernel
            if floor is not None:
                np.maximum(units, floor[:, : len(columns)], out=units)
        units += self._head_bias

        outputs = self._mean(units[:, :, : self._outputs])
        if self._trend.size:
            outputs[:, : self._trend_kernel.shape[1]] += self._trend(columns) @ self._trend_kernel
        if error_score is not None:
            outputs[:, 1] += error_score
        if self._monotone.size:
            slopes = _mean_softplus(units)[:, self._outputs :]
            outputs[:, 0] += np.vecdot(slopes, self._monotone(columns))
        return outputs

    def attribution(self, reference: Floats) -> Attribution:
        """Follows the way from the reference's mean features to a row's, with each unit's mean slope on that way.

        This is DeepLIFT's rescale rule (Shrikumar et al. 2017): one pass forward and one back, and it adds up exactly.
        """
        first_effects = self._first.effects_from(reference)
        mean_sums = self._first.sums(reference).mean(axis=1, keepdims=True)
        start_hidden, start_head = self._before_activations(mean_sums)
        start_gates = start_head[:, :, self._outputs :]
        start_slopes = self._mean(_softplus(start_gates))
        start_trend = self._trend(reference).mean(axis=0)
        start_monotone = self._monotone(reference).mean(axis=0)
        start = self._mean(start_head)[0, : self._outputs].copy()
        start[: self._trend_kernel.shape[1]] += start_trend @ self._trend_kernel
        start[0] += start_slopes[0] @ start_monotone
        sources = [self._first.sources, self._trend.source, self._monotone.source]
        by_column = Sums(np.concatenate(sources), reference.shape[1])

        def effects(columns: Floats, weights: Floats) -> Floats:
            count = weights.shape[1]
            hidden, head = self._before_activations(self._first.sums(columns))
            gradient = np.zeros(head.shape)
            gradient[:, :, :count] = weights
            direct = [(self._trend(columns) - start_trend) * (weights @ self._trend_kernel[:, :count].T)]
            if self._monotone.size:
                # A product's change is each factor's change times the mean of the other.
                pieces, gates = self._monotone(columns), head[:, :, self._outputs :]
                half = weights[:, :1] / 2
                direct.append((pieces - start_monotone) * (self._mean(_softplus(gates)) + start_slopes) * half)
                gate_slopes = secant(_softplus, start_gates, gates)
                gradient[:, :, self._outputs :] = gate_slopes * ((pieces + start_monotone) * half)
            gradient /= self._members
            for layer in reversed(range(len(hidden))):
                gradient = gradient @ self._later[layer].mT
                gradient *= _relu_slopes(start_hidden[layer], hidden[layer])
            return by_column(np.concatenate([*first_effects(columns, gradient), *direct], axis=1))

        return Attribution(start, effects)

    def _before_activations(self, sums: Floats) -> tuple[list[Floats], Floats]:
        """From the first layer's sums to each hidden layer and the head, all `[members, rows, units]`."""
        hidden: list[Floats] = []
        for kernel, bias in zip(self._later, self._hidden_biases, strict=True):
            hidden.append(sums + bias)
            sums = np.maximum(sums, -bias) @ kernel
        return hidden, sums + self._head_bias

    def _mean(self, units: Floats) -> Floats:
        """Over the first axis, the members."""
        mean: Floats = units[0] if self._members == 1 else np.add.reduce(units) / self._members
        return mean


class _FirstLayer:
    """All that reads the features: every member's first kernel and the direct path to the error score, side by side."""

    def __init__(self, tensors: Tensors, kernel: Floats, members: Indices | slice, clip: float | None) -> None:
        """`kernel` is `[members, features, units]`."""
        self._clip = clip
        self._numbers = tensors["numbers.source"].astype(np.intp)
        self._one_hot = OneHot.stored(tensors, "onehot.source", "onehot.level")
        self._members, _, self._units = kernel.shape

        joined = np.concatenate(list(kernel), axis=1)
        self._has_error_score = "error.kernel" in tensors
        if self._has_error_score:
            error_score = tensors["error.kernel"][members].mean(axis=0, dtype=np.float64)
            joined = np.concatenate([joined, error_score.repeat(_LINE, axis=1)], axis=1)
        plain = len(self._numbers) + len(self._one_hot)
        self._kernel = _aligned(joined[:plain])
        bins = Pieces(tensors, "bins")
        self._bins = PieceTable(bins, joined[plain:]) if bins.size else None
        self.sources = np.concatenate([self._numbers, self._one_hot.source, np.unique(bins.source)])
        """The column behind each of the layer's effects."""

    def side_by_side(self, floor: Floats) -> Floats:
        """From `[members, 1, units]` to one row as wide as the layer, which leaves the error score alone."""
        joined = np.full((1, self._kernel.shape[1]), -np.inf)
        joined[0, : floor.size] = floor.ravel()
        return joined

    def __call__(self, columns: Floats, floor: Floats | None) -> tuple[Floats, Floats | None]:
        """The floored units without their bias, `[members, rows, units]`, and the direct error score, `[rows]`."""
        joined = self._joined(columns)
        if floor is not None:
            np.maximum(joined, floor[: len(columns)], out=joined)
        error_score = joined[:, self._members * self._units] if self._has_error_score else None
        return self._by_member(joined), error_score

    def sums(self, columns: Floats) -> Floats:
        """The units without their bias or floor, `[members, rows, units]`."""
        return self._by_member(self._joined(columns))

    def effects_from(self, reference: Floats) -> Callable[[Floats, Floats], list[Floats]]:
        """From columns and the score's slope in each of `sums`, to effects `[rows, sources]`, in parts."""
        mean_features = self._plain_features(reference).mean(axis=0)
        mean_bins = self._bins.means(reference).T if self._bins else np.empty(0)

        def effects(columns: Floats, gradient: Floats) -> list[Floats]:
            joined = np.zeros((len(columns), self._kernel.shape[1]))
            self._by_member(joined)[...] = gradient
            parts = [(self._plain_features(columns) - mean_features) * (joined @ self._kernel.T)]
            if self._bins:
                parts.append(self._bins.along(columns, joined) - joined @ mean_bins)
            return parts

        return effects

    def _joined(self, columns: Floats) -> Floats:
        joined = self._plain_features(columns) @ self._kernel
        if self._bins:
            joined += self._bins(columns)
        return joined

    def _by_member(self, joined: Floats) -> Floats:
        """A view `[members, rows, units]`."""
        units = joined[:, : self._members * self._units].reshape(len(joined), self._members, self._units)
        return units.transpose(1, 0, 2)

    def _plain_features(self, columns: Floats) -> Floats:
        numbers = columns
        if len(self._numbers) < columns.shape[1]:
            numbers = columns.take(self._numbers, axis=1)
        if self._clip:
            numbers = numbers / np.sqrt(1.0 + np.square(numbers / self._clip))
        if not len(self._one_hot):
            return numbers
        return np.concatenate([numbers, self._one_hot(columns)], axis=1)


def _softplus(units: Floats) -> Floats:
    return np.logaddexp(0.0, units)


def _mean_softplus(units: Floats) -> Floats:
    """Over the first axis. A sum of logs is the log of a product, which takes a fifth of the time."""
    if not units.size or units.max() * len(units) > _LARGEST_EXPONENT:
        mean: Floats = _softplus(units).mean(axis=0)
        return mean
    factors = np.exp(units)
    factors += 1
    logs: Floats = np.log(np.multiply.reduce(factors))
    logs /= len(units)
    return logs


def _relu_slopes(start: Floats, end: Floats) -> Floats:
    """The share of the way between the two that lies above zero."""
    above = np.maximum(end, 0.0)
    above += np.maximum(start, 0.0)
    whole = np.abs(end)
    whole += np.abs(start) + _TINY
    above /= whole
    return above


def _block_rows(members: int, units: int) -> int:
    """As many as suit the cache and BLAS's small-matrix code, for layers of so many units."""
    most = min(_CACHED_UNITS // (members * units), _SMALL_PRODUCT // units**2)
    return min(max(most, _FEWEST_ROWS), _MOST_ROWS)


def _layers(tensors: Tensors, count: int, members: Indices | slice) -> tuple[list[Floats], list[Floats]]:
    """Kernels `[members, inputs, units]` and biases `[members, 1, units]`.

    relu(x + b) is max(x, -b) + b, and the next layer takes that b into its own bias: one pass, not two.
    """
    kernels: list[Floats] = []
    biases: list[Floats] = []
    for layer in range(count):
        kernel = tensors[f"dense{layer}.kernel"][members].astype(np.float64)
        bias = tensors[f"dense{layer}.bias"][members].astype(np.float64)
        if biases:
            bias += biases[-1] @ kernel
        kernels.append(kernel)
        biases.append(bias)
    return kernels, biases


def _aligned(array: Floats) -> Floats:
    """A copy that starts on a cache line, which BLAS's small-matrix code reads a third faster."""
    spare = np.empty(array.size + _LINE)
    start = -spare.ctypes.data // spare.itemsize % _LINE
    copy = spare[start : start + array.size].reshape(array.shape)
    copy[...] = array
    return copy
