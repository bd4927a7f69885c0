"""The ensemble's forward pass in NumPy.

Weights are stored in single precision and run in double, so that a row's answer does not depend on its batch.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices, Tensors
from tabserve.common.frozen import Frozen

_RUN = 8  # rows that one elementwise loop takes together, where it can: NumPy pays for each loop that it starts


class Architecture(Frozen):
    members: int
    hidden: tuple[int, ...]
    """Widths of the ReLU layers."""
    outputs: int
    """A regression has two, its value and its difficulty; a binary model one logit; other models one a class."""
    smooth_clip: float | None = None
    parameters: int


class Pieces:
    """Piecewise-linear features: each is one column, held between two knots, then centred and scaled."""

    PARTS = ("low", "high", "center", "scale")

    def __init__(self, tensors: Tensors, name: str) -> None:
        self.source: Indices = tensors[f"{name}.source"].astype(np.intp)
        self._low, self._high, self._center, self._scale = (
            tensors[f"{name}.{part}"].astype(np.float64) for part in self.PARTS
        )
        self.size = len(self.source)

    def __call__(self, columns: Floats) -> Floats:
        pieces = columns.take(self.source, axis=1)
        np.maximum(pieces, self._low, out=pieces)
        np.minimum(pieces, self._high, out=pieces)
        pieces -= self._center
        pieces *= self._scale
        return pieces


class Network:
    """Members are stacked on the first axis of every kernel, and their outputs are averaged.

    A monotone field reaches the output only through its `monotone` pieces, each multiplied by a slope that the
    other fields set and softplus keeps positive. No weights can therefore turn its direction.
    """

    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, members: Indices | slice = slice(None)) -> None:
        architecture = Architecture.model_validate(settings)
        self.cost = architecture.parameters
        self._outputs = architecture.outputs
        self._clip = architecture.smooth_clip
        self._numbers = tensors["numbers.source"].astype(np.intp)
        self._onehot_source = tensors["onehot.source"].astype(np.intp)
        self._onehot_level = tensors["onehot.level"].astype(np.float64)
        self._bins, self._trend, self._monotone = (Pieces(tensors, name) for name in ("bins", "trend", "monotone"))
        # relu(x + b) is max(x, -b) + b, and the next layer can take that b into its own bias: one pass, not two.
        layers: list[tuple[Floats, Floats]] = []
        for i in range(len(architecture.hidden) + 1):
            kernel, bias = (tensors[f"dense{i}.{part}"][members].astype(np.float64) for part in ("kernel", "bias"))
            layers.append((_aligned(kernel), bias + layers[-1][1] @ kernel if layers else bias))
        self._hidden, self._head = [(kernel, -bias, np.tile(-bias, _RUN)) for kernel, bias in layers[:-1]], layers[-1]
        self._linear = tensors["linear.kernel"][members].mean(axis=0, dtype=np.float64)
        difficulty = tensors.get("difficulty.kernel")
        self._difficulty = None if difficulty is None else difficulty[members].mean(axis=0, dtype=np.float64)[:, 0]
        self._members = len(self._head[0])
        self._block = 128 if self._members > 1 else 192  # few enough for the cache, and for BLAS's small-matrix code

    def __call__(self, columns: Floats) -> Floats:
        if len(columns) <= self._block:
            return self._forward(columns)
        starts = range(0, len(columns), self._block)
        return np.concatenate([self._forward(columns[start : start + self._block]) for start in starts])

    def _forward(self, columns: Floats) -> Floats:
        hidden = features = self._features(columns)
        for kernel, floor, long_floor in self._hidden:
            hidden = hidden @ kernel
            if len(columns) % _RUN:
                np.maximum(hidden, floor, out=hidden)
            else:
                runs = hidden.reshape(self._members, -1, long_floor.shape[2])
                np.maximum(runs, long_floor, out=runs)
        head = hidden @ self._head[0]
        head += self._head[1]
        means = head[0] if self._members == 1 else np.add.reduce(head) / self._members
        outputs: Floats = means[:, : self._outputs]
        if self._trend.size:
            outputs[:, : self._linear.shape[1]] += self._trend(columns) @ self._linear
        if self._difficulty is not None:
            outputs[:, 1] += features @ self._difficulty
        if self._monotone.size:
            slopes = np.add.reduce(np.logaddexp(0.0, head[:, :, self._outputs :])) / self._members
            outputs[:, 0] += np.add.reduce(slopes * self._monotone(columns), axis=1)
        return outputs

    def _features(self, columns: Floats) -> Floats:
        numbers = columns if len(self._numbers) == columns.shape[1] else columns.take(self._numbers, axis=1)
        if self._clip:
            numbers = numbers / np.sqrt(1.0 + np.square(numbers / self._clip))
        parts = [numbers]
        if len(self._onehot_level):
            parts.append(columns.take(self._onehot_source, axis=1) == self._onehot_level)
        if self._bins.size:
            parts.append(self._bins(columns))
        return np.concatenate(parts, axis=1) if len(parts) > 1 else numbers


def _aligned(array: Floats) -> Floats:
    """A copy that starts on a cache line, which BLAS's small-matrix code reads a third faster."""
    spare = np.empty(array.size + 8)
    start = -spare.ctypes.data % 64 // 8
    spare[start : start + array.size] = array.ravel()
    return spare[start : start + array.size].reshape(array.shape)
