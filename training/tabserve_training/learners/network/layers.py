"""Keras layers that hold many networks at once.

The first axis is the run (a fold, or the final fit), which has its own rows and scalers. The second is the member.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabserve.learners.pieces import Pieces
from tabserve_training.backend import Tensor, keras, ops
from tabserve_training.learners.network.basis import Piece

_GATE_PACE = 2.0


class StackedPieces(keras.layers.Layer):
    """Each run's piecewise-linear features, padded with zeros to one shared layout."""

    def __init__(self, runs: Sequence[dict[int, list[Piece]]]) -> None:
        super().__init__()
        counts = {column: max(len(run[column]) for run in runs) for column in runs[0]}
        slots = [(column, position) for column, count in counts.items() for position in range(count)]
        self.source = np.array([column for column, _ in slots], dtype=np.int32)
        self.size = len(slots)
        self.used = np.array([[p < len(run[c]) for c, p in slots] for run in runs], dtype=bool)
        self.parts = np.zeros((4, len(runs), 1, self.size), dtype=np.float32)
        for index, run in enumerate(runs):
            for slot in np.flatnonzero(self.used[index]):
                self.parts[:, index, 0, slot] = run[slots[slot][0]][slots[slot][1]]

    def call(self, columns: Tensor) -> Tensor:
        low, high, center, scale = self.parts
        return (ops.minimum(ops.maximum(take_columns(columns, self.source), low), high) - center) * scale

    def export(self, name: str, run: int) -> dict[str, Any]:
        used = self.used[run]
        parts = {f"{name}.{part}": values[run, 0, used] for part, values in zip(Pieces.PARTS, self.parts, strict=True)}
        return parts | {f"{name}.source": self.source[used]}


class StackedDense(keras.layers.Layer):
    """A dense layer for every member, from its starting kernel `[runs, members, inputs, units]`.

    With `shared_input` all members of a run read the same `[runs, rows, inputs]`, in one matrix product.
    `gated` gives each input a weight of its own in each member, so that a member can learn to ignore it.
    """

    def __init__(
        self, kernel: Any, bias: Any = None, *, shared_input: bool, gated: bool = False, decays: bool = True
    ) -> None:
        super().__init__()
        self.shared_input = shared_input
        self.runs, self.members, self.inputs, self.units = kernel.shape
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
            flat = ops.matmul(inputs, ops.reshape(kernel, (self.runs, self.inputs, self.members * self.units)))
            outputs = ops.transpose(ops.reshape(flat, (self.runs, -1, self.members, self.units)), (0, 2, 1, 3))
        else:
            outputs = ops.matmul(inputs, kernel)
        return outputs if self.bias is None else outputs + self.bias

    def export_kernel(self, run: int) -> Any:
        kernel = self.kernel.numpy()[run]
        if self.gate is not None:
            kernel = kernel * (1 + _GATE_PACE * self.gate.numpy()[run])
        return kernel.transpose(1, 0, 2) if self.shared_input else kernel


def take_columns(columns: Tensor, source: Any) -> Tensor:
    return ops.take(columns, source.astype(np.int32), axis=2) if len(source) else columns[:, :, :0]
