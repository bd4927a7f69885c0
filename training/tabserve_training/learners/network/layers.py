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
        counts = [max(len(run[column]) for run in runs) for column in runs[0]]
        self.source = np.repeat(list(runs[0]), counts).astype(np.int32)
        self.size = len(self.source)
        self.used = np.zeros((len(runs), self.size), dtype=bool)
        self.parts = np.zeros((len(Pieces.PARTS), len(runs), 1, self.size), dtype=np.float32)
        for run, by_column in enumerate(runs):
            for column, pieces in by_column.items():
                slots = np.flatnonzero(self.source == column)
                for slot, piece in zip(slots, pieces, strict=False):
                    self.used[run, slot] = True
                    self.parts[:, run, 0, slot] = piece

    def call(self, columns: Tensor) -> Tensor:
        """From `[runs, rows, columns]` to `[runs, rows, pieces]`."""
        low, high, center, scale = self.parts
        values = take_columns(columns, self.source)
        held = ops.minimum(ops.maximum(values, low), high)
        return (held - center) * scale

    def export(self, name: str, run: int) -> dict[str, Any]:
        used = self.used[run]
        tensors: dict[str, Any] = {f"{name}.source": self.source[used]}
        for part, values in zip(Pieces.PARTS, self.parts, strict=True):
            tensors[f"{name}.{part}"] = values[run, 0, used]
        return tensors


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
        """Gives `[runs, members, rows, units]`."""
        kernel = self._gated_kernel()
        if self.shared_input:
            joined = ops.reshape(kernel, (self.runs, self.inputs, self.members * self.units))
            by_row = ops.reshape(ops.matmul(inputs, joined), (self.runs, -1, self.members, self.units))
            outputs = ops.transpose(by_row, (0, 2, 1, 3))
        else:
            outputs = ops.matmul(inputs, kernel)
        return outputs if self.bias is None else outputs + self.bias

    def _gated_kernel(self) -> Tensor:
        if self.gate is None:
            return self.kernel
        return self.kernel * (1 + _GATE_PACE * self.gate)

    def export_kernel(self, run: int) -> Any:
        """`[members, inputs, units]`."""
        kernel = np.asarray(self._gated_kernel())[run]
        return kernel.transpose(1, 0, 2) if self.shared_input else kernel

    def export_bias(self, run: int) -> Any:
        """`[members, 1, units]`."""
        return self.bias.numpy()[run]


def take_columns(columns: Tensor, source: Any) -> Tensor:
    if not len(source):
        return columns[:, :, :0]
    return ops.take(columns, source.astype(np.int32), axis=2)
