"""The training loop: many networks, many steps, one compiled function."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve_training.backend import Tensor, keras, on_cpu, ops, tf
from tabserve_training.families.base import Diverged, Objective
from tabserve_training.learners.base import Advance
from tabserve_training.learners.network.ensemble import Ensemble
from tabserve_training.learners.network.runs import PADDING, Run, next_batches
from tabserve_training.learners.network.settings import NetworkSettings
from tabserve_training.samples.sample import Sample

_ROUNDS = 30
_LONGEST_ROUND = 500
_MOST_WATCHED_ROWS = 20_000
_TOLERANCE = 0.02  # a later, more settled round is kept unless it validates clearly worse
_SHARE_OF_GAIN = 0.1  # on noisy outcomes, that much of the loss would be half of all that there is to learn
_BUILDING = threading.Lock()  # Keras names its layers from global state


@dataclass
class History:
    epochs: list[float] = field(default_factory=list)
    train: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    kept: int = 0
    """The position of the round whose weights are used."""

    @property
    def rounds_since_kept(self) -> int:
        return len(self.train) - 1 - self.kept


def steps_per_epoch(runs: Sequence[Run], settings: NetworkSettings) -> int:
    return math.ceil(max(len(run.training) for run in runs) / settings.batch_size)


def total_steps(runs: Sequence[Run], settings: NetworkSettings) -> int:
    return settings.steps or settings.epochs * steps_per_epoch(runs, settings)


class _Table(NamedTuple):
    columns: Tensor
    targets: Tensor
    weights: Tensor
    held: Tensor
    """`[rows, members]`: 1 where the member does not learn from the row."""


class Stack:
    """Runs trained together. Their losses are summed and share no weight, so each learns as it would alone."""

    def __init__(self, runs: Sequence[Run], settings: NetworkSettings, objective: Objective) -> None:
        self._runs = runs
        self._settings = settings
        self._objective = objective
        self._epoch = steps_per_epoch(runs, settings)
        self.steps = total_steps(runs, settings)
        self._round = self._epoch if settings.patience else min(math.ceil(self.steps / _ROUNDS), _LONGEST_ROUND)
        samples = [run.sample for run in runs]
        # All runs' rows in one table, after a first row that pads batches and has no weight.
        sizes = [len(sample.rows) for sample in samples]
        self._offsets = np.cumsum([1, *sizes[:-1]])
        self._table = _Table(
            columns=_joined([sample.columns for sample in samples]),
            targets=_joined([sample.targets for sample in samples]),
            weights=_joined([sample.weights for sample in samples]),
            held=_joined([run.held for run in runs]),
        )
        self._validation = self._positions(_padded([_watched(sample) for sample in samples]))
        self._constant_losses = [_constant_loss(sample, objective) for sample in samples]
        constants = np.array([sample.constant for sample in samples])
        seeds = [sample.seed for sample in samples]
        with _BUILDING:
            self.model = Ensemble(settings, [run.basis for run in runs], constants, objective.has_error_score, seeds)
            self._variables = [variable for variable in self.model.trainable_variables if math.prod(variable.shape)]
            self._optimizer = _optimizer(settings, self.steps)
            self._optimizer.build(self._variables)
        self._run_round = tf.function(self._round_of_steps, jit_compile=True, autograph=False)

    def train(self, advance: Advance) -> list[History]:
        """`advance` is called after each round, and may raise to stop."""
        epoch_steps = None if self._settings.steps else self._epoch
        streams = [run.batches(self._settings.batch_size, epoch_steps) for run in self._runs]
        histories = [History() for _ in self._runs]
        kept = [variable.numpy().copy() for variable in self._variables]
        patience = self._settings.patience or math.inf
        running = list(range(len(self._runs)))
        for done in range(0, self.steps, self._round):
            count = min(self._round, self.steps - done)
            if running:
                losses = self._take_round(streams, count)
                if not np.isfinite(losses[running]).all():
                    raise Diverged
                better = []
                for run in running:
                    if self._record(histories[run], run, done + count, *losses[run].tolist()):
                        better.append(run)
                for best, variable in zip(kept, self._variables, strict=True):
                    best[better] = variable.numpy()[better]
                running = [run for run in running if histories[run].rounds_since_kept < patience]
            advance((done + count) / self.steps)
        for best, variable in zip(kept, self._variables, strict=True):
            if not np.isfinite(best).all():
                raise Diverged
            variable.assign(best)
        return histories

    def keras_outputs(self, run: int, columns: Floats) -> Floats:
        """The members' mean outputs `[rows, outputs]`, as Keras computes them."""
        for_every_run = np.tile(columns.astype(np.float32), (len(self._runs), 1, 1))
        with on_cpu():
            outputs, _ = self.model(for_every_run)
        means: Floats = np.asarray(outputs)[run].mean(axis=0, dtype=np.float64)
        return means

    def _take_round(self, streams: Sequence[Iterator[Indices]], steps: int) -> Floats:
        """Gives each run's training and validation loss, `[runs, 2]`."""
        batches = [next_batches(stream, steps, self._round) for stream in streams]
        positions = self._positions(np.stack(batches, axis=1))
        losses = self._run_round(positions, tf.constant(steps), self._validation, self._table)
        return np.column_stack(losses)

    def _record(self, history: History, run: int, steps: int, train: float, validation: float) -> bool:
        """Whether this round's weights are the ones to keep so far."""
        epoch: float = self._epoch
        if self._settings.steps:
            epoch = len(self._runs[run].training) / self._settings.batch_size
        history.epochs.append(steps / epoch)
        history.train.append(train)
        if len(self._runs[run].sample.validation):
            history.validation.append(validation)
        keep = not self._runs[run].sample.stops_early or validation <= self._worst_kept(run, min(history.validation))
        if keep:
            history.kept = len(history.train) - 1
        return keep

    def _worst_kept(self, run: int, best: float) -> float:
        if self._settings.patience:
            return best
        gain = max(self._constant_losses[run] - best, 0.0)
        return best + min(_TOLERANCE * best, _SHARE_OF_GAIN * gain)

    def _positions(self, rows: Indices) -> Tensor:
        positions = rows + self._offsets[:, None]
        return tf.constant(np.where(rows == PADDING, 0, positions), tf.int32)

    def _round_of_steps(
        self, batches: Tensor, count: Tensor, validation: Tensor, table: _Table
    ) -> tuple[Tensor, Tensor]:
        """Takes `count` of `batches`, `[steps, runs, rows]`. Gives the training and validation losses, `[runs]`."""

        def step(index: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
            return index + 1, total + self._learn(batches[index], table)

        start = (0, tf.zeros(len(self._runs)))
        _, total = tf.while_loop(lambda index, _: index < count, step, start)
        return total / tf.cast(count, tf.float32), self._validate(validation, table)

    def _learn(self, rows: Tensor, table: _Table) -> Tensor:
        """One step on `rows`, `[runs, rows]`. Gives each run's loss."""
        learns = 1 - tf.transpose(tf.gather(table.held, rows), (0, 2, 1))
        weights = learns * tf.gather(table.weights, rows)[:, None]
        weights = tf.math.divide_no_nan(weights, tf.reduce_sum(weights, axis=2, keepdims=True))
        targets = tf.gather(table.targets, rows)[:, None]
        with tf.GradientTape() as tape:
            outputs, penalty = self.model(tf.gather(table.columns, rows), training=True)
            losses = tf.reduce_sum(weights * self._loss(outputs, targets), axis=2)
            side_losses = weights * self._objective.error_loss(ops, outputs, targets)
            total = tf.reduce_sum(losses) + penalty + tf.reduce_sum(side_losses)
        gradients = tape.gradient(total, self._variables, unconnected_gradients="zero")
        self._optimizer.apply(gradients, self._variables)
        return tf.reduce_mean(losses, axis=1)

    def _loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        limit = self._objective.saturation
        if limit and not self._settings.from_logits:
            outputs = ops.clip(outputs, -limit, limit)
        return self._objective.loss(ops, outputs, targets)

    def _validate(self, rows: Tensor, table: _Table) -> Tensor:
        """Each run's loss on `rows`, `[runs, rows]`. A row is judged by the mean of the members that held it out."""
        validators = tf.transpose(tf.gather(table.held, rows), (0, 2, 1))[..., None]
        votes = tf.reduce_sum(validators, axis=1, keepdims=True)
        outputs, _ = self.model(tf.gather(table.columns, rows))
        pooled = tf.reduce_sum(outputs * validators, axis=1, keepdims=True) / tf.maximum(votes, 1.0)
        weights = tf.gather(table.weights, rows)[:, None]
        losses = self._loss(pooled, tf.gather(table.targets, rows)[:, None])
        total = tf.reduce_sum(weights * losses, axis=(1, 2))
        return tf.math.divide_no_nan(total, tf.reduce_sum(weights, axis=(1, 2)))


def _watched(sample: Sample) -> Indices:
    """The held-out rows that are scored after every round."""
    return sample.validation[:: len(sample.validation) // _MOST_WATCHED_ROWS + 1]


def _constant_loss(sample: Sample, objective: Objective) -> float:
    """On the watched rows, of the scores that ignore the inputs."""
    rows = _watched(sample)
    losses, _ = objective.loss_with_gradient(np.tile(sample.constant, (len(rows), 1)), sample.targets[rows])
    return float(np.average(losses, weights=sample.weights[rows])) if len(rows) else math.inf


def _joined(parts: Sequence[Floats | Mask]) -> Tensor:
    padding = np.zeros_like(parts[0][:1])
    return tf.constant(np.concatenate([padding, *parts], dtype=np.float32))


def _padded(row_sets: Sequence[Indices]) -> Indices:
    padded = np.full((len(row_sets), max(1, *map(len, row_sets))), PADDING)
    for slots, rows in zip(padded, row_sets, strict=True):
        slots[: len(rows)] = rows
    return padded


def _optimizer(settings: NetworkSettings, steps: int) -> Any:
    rate = settings.learning_rate
    if settings.schedule == "cosine":
        warmup = max(1, round(settings.warmup * steps))
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, max(1, steps - warmup), warmup_target=rate, warmup_steps=warmup
        )
    shared = {"learning_rate": rate, "weight_decay": settings.weight_decay or None}
    if settings.optimizer == "adam":
        optimizer = keras.optimizers.Adam(beta_2=settings.beta_2, **shared)
    else:
        kind = keras.optimizers.SGD if settings.optimizer == "sgd" else keras.optimizers.RMSprop
        optimizer = kind(momentum=settings.momentum, **shared)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gate", "slope"])
    return optimizer
