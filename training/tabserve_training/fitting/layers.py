"""Keras layers that hold many networks at once.

The first axis is the group (a fold, or the final fit), which has its own rows and scalers. The second is the member.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from tabserve.model.network import Pieces
from tabserve_training.fitting.basis import Piece

Tensor = Any
_GATE_PACE = 2.0


class StackedPieces(keras.layers.Layer):
    """Each group's piecewise-linear features, padded with zeros to one shared layout."""

    def __init__(self, groups: Sequence[dict[int, list[Piece]]]) -> None:
        super().__init__()
        counts = {column: max(len(group[column]) for group in groups) for column in groups[0]}
        slots = [(column, position) for column, count in counts.items() for position in range(count)]
        self.source = np.array([column for column, _ in slots], dtype=np.int32)
        self.size = len(slots)
        self.used = np.array([[p < len(group[c]) for c, p in slots] for group in groups], dtype=bool)
        self.parts = np.zeros((4, len(groups), 1, self.size), dtype=np.float32)
        for index, group in enumerate(groups):
            for slot in np.flatnonzero(self.used[index]):
                self.parts[:, index, 0, slot] = group[slots[slot][0]][slots[slot][1]]

    def call(self, columns: Tensor) -> Tensor:
        low, high, center, scale = self.parts
        return (ops.minimum(ops.maximum(take_columns(columns, self.source), low), high) - center) * scale

    def export(self, name: str, group: int) -> dict[str, Any]:
        used = self.used[group]
        parts = {
            f"{name}.{part}": values[group, 0, used] for part, values in zip(Pieces.PARTS, self.parts, strict=True)
        }
        return parts | {f"{name}.source": self.source[used]}


class StackedDense(keras.layers.Layer):
    """A dense layer for every member, from its starting kernel `[groups, members, inputs, units]`.

    With `shared_input` all members of a group read the same `[groups, rows, inputs]`, in one matrix product.
    `gated` gives each input a weight of its own in each member, so that a member can learn to ignore it.
    """

    def __init__(
        self, kernel: Any, bias: Any = None, *, shared_input: bool, gated: bool = False, decays: bool = True
    ) -> None:
        super().__init__()
        self.shared_input = shared_input
        self.groups, self.members, self.inputs, self.units = kernel.shape
        if shared_input:
            kernel = kernel.transpose(0, 2, 1, 3)
        self.kernel = self._variable("kernel" if decays else "slope", kernel)  # weight decay goes by name
        self.bias: Any = None if bias is None else self._variable("bias", bias)
        self.gate = self._variable("gate", np.zeros((*kernel.shape[:3], 1))) if gated else None

    def _variable(self, name: str, start: Any) -> Any:
        return self.add_weight(name=name, shape=start.shape, initializer=lambda *_, **__: start.astype(np.float32))

    def call(self, inputs: Tensor) -> Tensor:
        kernel = self.kernel if self.gate is None else self.kernel * (1 + _GATE_PACE * self.gate)
        if self.shared_input:
            flat = ops.matmul(inputs, ops.reshape(kernel, (self.groups, self.inputs, self.members * self.units)))
            outputs = ops.transpose(ops.reshape(flat, (self.groups, -1, self.members, self.units)), (0, 2, 1, 3))
        else:
            outputs = ops.matmul(inputs, kernel)
        return outputs if self.bias is None else outputs + self.bias

    def export_kernel(self, group: int) -> Any:
        kernel = self.kernel.numpy()[group]
        if self.gate is not None:
            kernel = kernel * (1 + _GATE_PACE * self.gate.numpy()[group])
        return kernel.transpose(1, 0, 2) if self.shared_input else kernel


def take_columns(columns: Tensor, source: Any) -> Tensor:
    return ops.take(columns, source.astype(np.int32), axis=2) if len(source) else columns[:, :, :0]
