"""The Keras model of a recipe, for several runs at once, and its export to plain tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.learners.network import Architecture
from tabserve_training.backend import Tensor, keras, ops
from tabserve_training.learners.network.basis import Basis
from tabserve_training.learners.network.layers import StackedDense, StackedPieces, take_columns
from tabserve_training.learners.network.settings import NetworkSettings, per_layer

_FIRST_SLOPE = -1.0  # softplus makes this a gentle start, about 0.3 standard deviations per standard deviation
# Adam moves every weight at about the same speed. These factors let straight lines be learned well before the
# hidden layers can overfit, which matters on noisy tables, where training is stopped early.
_LINEAR_PACE = 3.0
_SLOPE_PACE = 10.0
_SLOPE_VARIATION_PACE = 0.1
_ERROR_PACE = 0.3


class _Starts:
    """Starting weights, each run's drawn from its own seed."""

    def __init__(self, seeds: Sequence[int], members: int) -> None:
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._members = members

    def zeros(self, inputs: int, units: int) -> Floats:
        """`[runs, members, inputs, units]`."""
        return np.zeros((len(self._generators), self._members, inputs, units))

    def kernel(self, live: Mask, units: int, initializer: str | None) -> Floats:
        """As `zeros`, but drawn at random for the `live` inputs, `[runs, inputs]`."""
        kernel = self.zeros(live.shape[1], units)
        for members, inputs, generator in zip(kernel, live, self._generators, strict=True):
            if initializer is None or not inputs.any():
                continue
            for member in members:
                config = {"seed": int(generator.integers(2**31))}
                draw = keras.initializers.get({"class_name": initializer, "config": config})
                member[inputs] = draw((int(inputs.sum()), units))
        return kernel


class Ensemble(keras.Model):
    """Maps encoded columns `[runs, rows, columns]` to outputs `[runs, members, rows, outputs]`.

    `tabserve.learners.network.Network` is the same function in NumPy. With `has_error_score` a second output, the log
    of the expected error, reads the hidden layers without training them, so it leaves a recipe's result unchanged.
    """

    def __init__(
        self,
        settings: NetworkSettings,
        bases: Sequence[Basis],
        constants: Floats,
        has_error_score: bool,
        seeds: Sequence[int],
    ) -> None:
        """`constants` is each run's best constant output, `[runs, scores]`."""
        super().__init__()
        self._settings = settings
        self._has_error_score = has_error_score
        self._scores = constants.shape[1]
        self._numbers = bases[0].numbers
        self._one_hot = bases[0].one_hot
        self.bins = StackedPieces([basis.pieces["bins"] for basis in bases])
        self.trend = StackedPieces([basis.pieces["trend"] for basis in bases])
        self.monotone = StackedPieces([basis.pieces["monotone"] for basis in bases])

        # Bins start at zero, so that a network begins smooth. So does a category that training never shows.
        seen = np.array([basis.seen for basis in bases])
        live = np.concatenate([seen, np.zeros_like(self.bins.used)], axis=1)
        features = live.shape[1]
        self.widths = settings.hidden if features else ()
        starts = _Starts(seeds, settings.members)
        self.hidden: list[StackedDense] = []
        self.dropouts: list[Any] = []
        for layer, units in enumerate(self.widths):
            kernel = starts.kernel(live, units, settings.initializer)
            self._add_hidden(kernel, starts.zeros(1, units), seeds[0] + layer)
            live = np.ones((len(bases), units), dtype=bool)

        self.head = self._make_head(starts, live, constants)
        marked, self._marked_field = np.unique(self.monotone.source, return_inverse=True)
        self.slopes = self.add_weight(name="slope", shape=starts.zeros(1, len(marked)).shape, initializer="zeros")
        self.linear = StackedDense(starts.zeros(self.trend.size, self._scores), shared_input=True, decays=False)
        if has_error_score:
            kernel = starts.zeros(live.shape[1], 1)
            self.error = StackedDense(kernel, starts.zeros(1, 1), shared_input=not self.widths)
            self.direct_error = StackedDense(starts.zeros(features, 1), shared_input=True)
        self.built = True

    def _add_hidden(self, kernel: Floats, bias: Floats, seed: int) -> None:
        is_first = not self.hidden
        rate = per_layer(self._settings.dropout, len(self.hidden))
        self.hidden.append(StackedDense(kernel, bias, shared_input=is_first, gated=self._settings.gates and is_first))
        self.dropouts.append(keras.layers.Dropout(rate, (1, 1, None, None), seed=seed % 2**31))

    def _make_head(self, starts: _Starts, live: Mask, constants: Floats) -> StackedDense:
        """Its units are the scores, and then one for the slope of each monotone piece."""
        units = self._scores + self.monotone.size
        bias = starts.zeros(1, units)
        initializer: str | None = "glorot_uniform"
        if self._settings.start_constant:
            bias[..., : self._scores] = constants[:, None, None]
            initializer = None
        return StackedDense(starts.kernel(live, units, initializer), bias, shared_input=not self.widths)

    def call(self, columns: Tensor, training: bool = False) -> tuple[Tensor, Tensor]:
        """The outputs, and the recipe's penalties summed over all networks."""
        hidden = features = self._features(columns)
        penalty = ops.zeros(())
        for layer, (dense, dropout) in enumerate(zip(self.hidden, self.dropouts, strict=True)):
            hidden = ops.relu(dense(hidden))
            if weight := per_layer(self._settings.activity_l1, layer):
                penalty += weight * ops.sum(ops.mean(hidden, axis=2))
            hidden = dropout(hidden, training=training)
        for layer, dense in enumerate([*self.hidden, self.head]):
            if weight := per_layer(self._settings.l2, layer):
                penalty += weight * ops.sum(ops.square(dense.kernel))

        head = self.head(hidden)
        outputs = head[..., : self._scores] + _LINEAR_PACE * self.linear(self.trend(columns))
        if self.monotone.size:
            pieces = ops.expand_dims(self.monotone(columns), 1)
            variation = _SLOPE_VARIATION_PACE * head[..., self._scores :]
            slopes = ops.softplus(self._slope_offsets() + variation)
            outputs += ops.sum(slopes * pieces, axis=3, keepdims=True)
        if self._has_error_score:
            direct = _ERROR_PACE * self.direct_error(features)
            error_score = self.error(ops.stop_gradient(hidden)) + direct
            outputs = ops.concatenate([outputs, error_score], axis=3)
        return outputs, penalty

    def _features(self, columns: Tensor) -> Tensor:
        """`[runs, rows, features]`: the numbers, the one-hot categories and the bins."""
        numbers = take_columns(columns, self._numbers)
        if clip := self._settings.smooth_clip:
            numbers = numbers * ops.rsqrt(1 + ops.square(numbers / clip))
        categories = take_columns(columns, self._one_hot.source)
        onehot = ops.equal(categories, self._one_hot.level.astype(np.float32))
        return ops.concatenate([numbers, ops.cast(onehot, "float32"), self.bins(columns)], axis=2)

    def _slope_offsets(self) -> Tensor:
        """What all the pieces of a monotone field share."""
        return _FIRST_SLOPE + _SLOPE_PACE * ops.take(self.slopes, self._marked_field, axis=3)

    def export(self, run: int) -> tuple[Architecture, dict[str, Any]]:
        """One run's tensors, without the padding that other runs needed."""
        tensors = self._export_weights(run)
        architecture = Architecture(
            members=self._settings.members,
            hidden=self.widths,
            outputs=self._scores + self._has_error_score,
            smooth_clip=self._settings.smooth_clip,
            parameters=sum(tensor.size for tensor in tensors.values()),
        )
        tensors["numbers.source"] = self._numbers.astype(np.int32)
        tensors["onehot.source"] = self._one_hot.source.astype(np.int32)
        tensors["onehot.level"] = self._one_hot.level.astype(np.int32)
        tensors |= self.bins.export("bins", run)
        tensors |= self.trend.export("trend", run)
        tensors |= self.monotone.export("monotone", run)
        return architecture, tensors

    def _export_weights(self, run: int) -> dict[str, Any]:
        layers = [(dense.export_kernel(run), dense.export_bias(run)) for dense in self.hidden]
        layers.append(self._export_head(run))
        weights = {}
        for layer, (kernel, bias) in enumerate(layers):
            weights[f"dense{layer}.kernel"] = kernel
            weights[f"dense{layer}.bias"] = bias

        plain = np.ones(len(self._numbers) + len(self._one_hot), dtype=bool)
        features = np.concatenate([plain, self.bins.used[run]])
        weights["dense0.kernel"] = weights["dense0.kernel"][:, features]
        weights["linear.kernel"] = _LINEAR_PACE * self.linear.export_kernel(run)[:, self.trend.used[run]]
        if self._has_error_score:
            weights["error.kernel"] = _ERROR_PACE * self.direct_error.export_kernel(run)[:, features]
        return weights

    def _export_head(self, run: int) -> tuple[Floats, Floats]:
        """Its kernel and bias. The units become the scores, the error score, and the slopes."""
        kernel, slope_kernel = np.split(self.head.export_kernel(run), [self._scores], axis=2)
        bias, slope_bias = np.split(self.head.export_bias(run), [self._scores], axis=2)
        kernels = [kernel]
        biases = [bias]
        if self._has_error_score:
            kernels.append(self.error.export_kernel(run))
            biases.append(self.error.export_bias(run))
        if self.monotone.size:
            used = self.monotone.used[run]
            slope_bias = _SLOPE_VARIATION_PACE * slope_bias + np.asarray(self._slope_offsets())[run]
            kernels.append(_SLOPE_VARIATION_PACE * slope_kernel[..., used])
            biases.append(slope_bias[..., used])
        return np.concatenate(kernels, axis=2), np.concatenate(biases, axis=2)
