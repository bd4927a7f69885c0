"""The Keras model of a recipe, for several runs at once, and its export to plain tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.learners.network import Architecture
from tabserve_training.backend import Tensor, keras, ops
from tabserve_training.learners.network.basis import Basis
from tabserve_training.learners.network.layers import StackedDense, StackedPieces, take_columns
from tabserve_training.spec.recipes import Recipe, per_layer

_FIRST_SLOPE = -1.0  # softplus makes this a gentle start, about 0.3 standard deviations per standard deviation
# Adam moves every weight at about the same speed. These factors let straight lines be learned well before the
# hidden layers can overfit, which matters on noisy tables, where training is stopped early.
_LINEAR_PACE = 3.0
_SLOPE_PACE = 10.0
_SLOPE_VARIATION_PACE = 0.1
_DIFFICULTY_PACE = 0.3


class Ensemble(keras.Model):
    """Maps encoded columns `[runs, rows, columns]` to outputs `[runs, members, rows, outputs]`.

    `tabserve.learners.network.Network` is the same function in NumPy. With `has_difficulty` a second output, the log
    of the expected error, reads the hidden layers without training them, so it leaves a recipe's result unchanged.
    """

    def __init__(
        self, recipe: Recipe, bases: Sequence[Basis], constants: Floats, has_difficulty: bool, seeds: Sequence[int]
    ) -> None:
        """`constants` is each run's best constant output."""
        super().__init__()
        self._recipe, self._has_difficulty, self._values = recipe, has_difficulty, constants.shape[1]
        self._numbers = bases[0].numbers
        self._onehot_source, self._onehot_level = bases[0].onehot_source, bases[0].onehot_level
        self.bins, self.trend, self.monotone = (
            StackedPieces([basis.pieces[name] for basis in bases]) for name in ("bins", "trend", "monotone")
        )
        # Bins start at zero, so that a network begins smooth. So does a category that training never shows.
        active = np.concatenate([[basis.seen for basis in bases], np.zeros_like(self.bins.used)], axis=1).astype(bool)
        features = active.shape[1]
        self.widths = recipe.hidden if features else ()
        generators = [np.random.default_rng(seed) for seed in seeds]

        def kernel(layer: int, units: int, initializer: str | None) -> Floats:
            live = active if layer == 0 else np.ones((len(bases), self.widths[layer - 1]), dtype=bool)
            start = np.zeros((len(bases), recipe.members, live.shape[1], units))
            for run, (rows, generator) in enumerate(zip(live, generators, strict=True)):
                for member in start[run] if initializer and rows.any() else ():
                    draw = keras.initializers.get(
                        {"class_name": initializer, "config": {"seed": int(generator.integers(2**31))}}
                    )
                    member[rows] = draw((int(rows.sum()), units))
            return start

        def bias(units: int) -> Floats:
            return np.zeros((len(bases), recipe.members, 1, units))

        self.hidden = [
            StackedDense(
                kernel(i, units, recipe.initializer), bias(units), shared_input=not i, gated=recipe.gates and not i
            )
            for i, units in enumerate(self.widths)
        ]
        self.dropouts = [
            keras.layers.Dropout(per_layer(recipe.dropout, i), (1, 1, None, None), seed=(seeds[0] + i) % 2**31)
            for i in range(len(self.widths))
        ]
        depth, units = len(self.widths), self._values + self.monotone.size
        head_bias = bias(units)
        head_bias[..., : self._values] = constants[:, None, None] if recipe.start_constant else 0
        head_kernel = kernel(depth, units, None if recipe.start_constant else "glorot_uniform")
        self.head = StackedDense(head_kernel, head_bias, shared_input=not depth)
        marked, self._marked_field = np.unique(self.monotone.source, return_inverse=True)
        self.slopes = self.add_weight(name="slope", shape=bias(len(marked)).shape, initializer="zeros")
        self.linear = StackedDense(
            np.zeros((*head_bias.shape[:2], self.trend.size, self._values)), shared_input=True, decays=False
        )
        if has_difficulty:
            self.difficulty = StackedDense(kernel(depth, 1, None), bias(1), shared_input=not depth)
            self.direct_difficulty = StackedDense(kernel(0, 1, None), shared_input=True)
        self.built = True

    def call(self, columns: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """The outputs, and the recipe's penalties summed over all networks."""
        recipe = self._recipe
        numbers = take_columns(columns, self._numbers)
        if recipe.smooth_clip:
            numbers = numbers * ops.rsqrt(1 + ops.square(numbers / recipe.smooth_clip))
        onehot = ops.equal(take_columns(columns, self._onehot_source), self._onehot_level.astype(np.float32))
        hidden = features = ops.concatenate([numbers, ops.cast(onehot, "float32"), self.bins(columns)], axis=2)
        penalty = ops.zeros(())
        for i, (dense, dropout) in enumerate(zip(self.hidden, self.dropouts, strict=True)):
            hidden = ops.relu(dense(hidden))
            if weight := per_layer(recipe.activity_l1, i):
                penalty += weight * ops.sum(ops.mean(hidden, axis=2))
            hidden = dropout(hidden, training=training)
        for i, dense in enumerate([*self.hidden, self.head]):
            if weight := per_layer(recipe.l2, i):
                penalty += weight * ops.sum(ops.square(dense.kernel))
        head = self.head(hidden)
        outputs = head[..., : self._values] + _LINEAR_PACE * self.linear(self.trend(columns))
        if self.monotone.size:
            pieces = ops.expand_dims(self.monotone(columns), 1)
            slopes = ops.softplus(self._slope_offsets() + _SLOPE_VARIATION_PACE * head[..., self._values :])
            outputs += ops.sum(slopes * pieces, axis=3, keepdims=True)
        if self._has_difficulty:
            difficulty = self.difficulty(ops.stop_gradient(hidden)) + _DIFFICULTY_PACE * self.direct_difficulty(
                features
            )
            outputs = ops.concatenate([outputs, difficulty], axis=3)
        return outputs, penalty

    def _slope_offsets(self) -> Tensor:
        """What all the pieces of a monotone field share."""
        return _FIRST_SLOPE + _SLOPE_PACE * ops.take(self.slopes, self._marked_field, axis=3)

    def export(self, run: int) -> tuple[Architecture, dict[str, Any]]:
        """One run's tensors, without the padding that other runs needed."""
        real = np.concatenate([np.ones(len(self._numbers) + len(self._onehot_level), dtype=bool), self.bins.used[run]])
        kernels = [dense.export_kernel(run) for dense in (*self.hidden, self.head)]
        biases = [dense.bias.numpy()[run] for dense in (*self.hidden, self.head)]
        if self.monotone.size:
            for tensor in (kernels[-1], biases[-1]):
                tensor[..., self._values :] *= _SLOPE_VARIATION_PACE
            biases[-1][..., self._values :] += np.asarray(self._slope_offsets())[run]
        units = np.concatenate([np.ones(self._values, dtype=bool), self.monotone.used[run]])
        kernels[-1], biases[-1] = kernels[-1][..., units], biases[-1][..., units]
        weights = {"linear.kernel": _LINEAR_PACE * self.linear.export_kernel(run)[:, self.trend.used[run]]}
        if self._has_difficulty:
            kernels[-1] = np.insert(kernels[-1], [1], self.difficulty.export_kernel(run), axis=2)
            biases[-1] = np.insert(biases[-1], [1], self.difficulty.bias.numpy()[run], axis=2)
            weights["difficulty.kernel"] = _DIFFICULTY_PACE * self.direct_difficulty.export_kernel(run)[:, real]
        kernels[0] = kernels[0][:, real]
        for i, (kernel, bias) in enumerate(zip(kernels, biases, strict=True)):
            weights |= {f"dense{i}.kernel": kernel, f"dense{i}.bias": bias}
        architecture = Architecture(
            members=self._recipe.members,
            hidden=self.widths,
            outputs=self._values + self._has_difficulty,
            smooth_clip=self._recipe.smooth_clip,
            parameters=sum(tensor.size for tensor in weights.values()),
        )
        layout = {
            "numbers.source": self._numbers,
            "onehot.source": self._onehot_source,
            "onehot.level": self._onehot_level,
        }
        for name in ("bins", "trend", "monotone"):
            weights |= getattr(self, name).export(name, run)
        return architecture, weights | {name: indices.astype(np.int32) for name, indices in layout.items()}
