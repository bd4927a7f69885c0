"""The training loop: many networks, many steps, one compiled function."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tabserve.model.errors import TabserveError
from tabserve.model.fields import Floats, Indices, Task
from tabserve_training.fitting.ensemble import Ensemble
from tabserve_training.fitting.groups import PADDING, Group, next_batches
from tabserve_training.fitting.layers import Tensor
from tabserve_training.recipes import Recipe

_ROUNDS = 30
_LONGEST_ROUND = 500
_TOLERANCE = 1.02  # a later, more settled round is kept unless it validates clearly worse
_LARGEST_SURPRISE = 10.0
_SATURATED = -math.log(1e-7)  # the logit at which Keras clips a probability
_BUILDING = threading.Lock()  # Keras names its layers from global state

tf.get_logger().setLevel("ERROR")  # it takes one trace for each stack for a mistake


class Diverged(TabserveError):
    def __init__(self) -> None:
        super().__init__("Training diverged: the loss stopped being finite. Lower the learning rate or scale the data.")


@dataclass
class History:
    epochs: list[float] = field(default_factory=list)
    train: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    kept: int = 0
    """The position of the round whose weights are used."""


def library_versions() -> dict[str, str]:
    return {"keras": keras.__version__, "tensorflow": tf.__version__}


def steps_per_epoch(groups: Sequence[Group], recipe: Recipe) -> int:
    return math.ceil(max(len(group.training) for group in groups) / recipe.batch_size)


def total_steps(groups: Sequence[Group], recipe: Recipe) -> int:
    return recipe.steps or recipe.epochs * steps_per_epoch(groups, recipe)


class Stack:
    """Groups trained together. Their losses are summed and share no weight, so each learns as it would alone."""

    def __init__(self, groups: Sequence[Group], recipe: Recipe, task: Task) -> None:
        self._groups, self._recipe, self._task = groups, recipe, task
        self._epoch = steps_per_epoch(groups, recipe)
        self.steps = total_steps(groups, recipe)
        self._round = self._epoch if recipe.patience else min(math.ceil(self.steps / _ROUNDS), _LONGEST_ROUND)
        # All groups' rows in one table, after a first row that pads batches and has no weight.
        self._offsets = np.cumsum([1, *(len(group.rows) for group in groups[:-1])])
        held = [group.row_parts[:, None] == group.member_parts for group in groups]
        self._data = [
            tf.constant(np.concatenate([np.zeros_like(parts[0][:1]), *parts], dtype=np.float32))
            for parts in ([g.columns for g in groups], [g.targets for g in groups], [~h for h in held], held)
        ]
        width = max(1, *(len(group.validation) for group in groups))
        padded = [np.pad(g.validation, (0, width - len(g.validation)), constant_values=PADDING) for g in groups]
        self._validation = self._positions(np.array(padded))
        with _BUILDING:
            constants, seeds = np.array([g.constant for g in groups]), [g.seed for g in groups]
            self.model = Ensemble(recipe, [g.basis for g in groups], constants, task == "regression", seeds)
            self._variables = [v for v in self.model.trainable_variables if math.prod(v.shape)]
            self._optimizer = _optimizer(recipe, self.steps)
            self._optimizer.build(self._variables)
        self._run_round = tf.function(self._round_of_steps, jit_compile=True, autograph=False)

    def train(self, advance: Callable[[int], None]) -> list[History]:
        """`advance` hears of each round's steps, and may raise to stop."""
        recipe, groups = self._recipe, self._groups
        streams = [group.batches(recipe.batch_size, None if recipe.steps else self._epoch) for group in groups]
        histories = [History() for _ in groups]
        kept = [variable.numpy().copy() for variable in self._variables]
        running = list(range(len(groups)))
        for done in range(0, self.steps, self._round):
            count = min(self._round, self.steps - done)
            if running:
                batches = self._positions(np.stack([next_batches(s, count, self._round) for s in streams], axis=1))
                losses = np.array(self._run_round(batches, tf.constant(count), self._validation, *self._data))
                if not np.isfinite(losses[:, running]).all():
                    raise Diverged
                better = [g for g in running if self._record(histories[g], g, done + count, *losses[:, g].tolist())]
                for best, variable in zip(kept, self._variables, strict=True):
                    best[better] = variable.numpy()[better]
                patience = recipe.patience or math.inf
                running = [g for g in running if len(histories[g].train) - 1 - histories[g].kept < patience]
            advance(count)
        for best, variable in zip(kept, self._variables, strict=True):
            if not np.isfinite(best).all():
                raise Diverged
            variable.assign(best)
        return histories

    def keras_outputs(self, group: int, columns: Floats) -> Floats:
        """The members' mean outputs, as Keras computes them."""
        outputs, _ = self.model(np.tile(columns.astype(np.float32), (len(self._groups), 1, 1)))
        return np.asarray(np.asarray(outputs)[group].mean(axis=0, dtype=np.float64))

    def _record(self, history: History, group: int, steps: int, train: float, validation: float) -> bool:
        """Whether this round's weights are the ones to keep so far."""
        rows = len(self._groups[group].training)
        history.epochs.append(steps * self._recipe.batch_size / rows if self._recipe.steps else steps / self._epoch)
        history.train.append(train)
        if len(self._groups[group].validation):
            history.validation.append(validation)
        tolerance = 1.0 if self._recipe.patience else _TOLERANCE
        if keep := not self._recipe.holdout or validation <= tolerance * min(history.validation):
            history.kept = len(history.train) - 1
        return keep

    def _positions(self, rows: Indices) -> Tensor:
        return tf.constant(np.where(rows == PADDING, 0, rows + self._offsets[:, None]), tf.int32)

    def _round_of_steps(
        self,
        batches: Tensor,
        count: Tensor,
        validation: Tensor,
        columns: Tensor,
        y: Tensor,
        learn: Tensor,
        held: Tensor,
    ) -> tuple[Tensor, Tensor]:
        def step(index: Tensor, total: Tensor) -> tuple[Tensor, Tensor]:
            rows = batches[index]
            weights = tf.transpose(tf.gather(learn, rows), (0, 2, 1))
            weights /= tf.maximum(tf.reduce_sum(weights, axis=2, keepdims=True), 1.0)
            targets = tf.gather(y, rows)[:, None]
            with tf.GradientTape() as tape:
                outputs, penalty = self.model(tf.gather(columns, rows), training=True)
                losses = tf.reduce_sum(weights * self._loss(outputs, targets), axis=2)
                objective = tf.reduce_sum(losses) + penalty
                if self._task == "regression":
                    objective += tf.reduce_sum(weights * _difficulty_loss(outputs, targets))
            gradients = tape.gradient(objective, self._variables, unconnected_gradients="zero")
            self._optimizer.apply(gradients, self._variables)
            return index + 1, total + tf.reduce_mean(losses, axis=1)

        _, total = tf.while_loop(lambda index, _: index < count, step, (0, tf.zeros(len(self._groups))))
        # Each validation row is judged by the mean of the members that held it out.
        judges = tf.transpose(tf.gather(held, validation), (0, 2, 1))[..., None]
        votes = tf.reduce_sum(judges, axis=1, keepdims=True)
        outputs, _ = self.model(tf.gather(columns, validation))
        pooled = tf.reduce_sum(outputs * judges, axis=1, keepdims=True) / tf.maximum(votes, 1.0)
        real = tf.minimum(votes[..., 0], 1.0)
        loss = tf.reduce_sum(real * self._loss(pooled, tf.gather(y, validation)[:, None]), axis=(1, 2))
        return total / tf.cast(count, tf.float32), loss / tf.maximum(tf.reduce_sum(real, axis=(1, 2)), 1.0)

    def _loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self._task == "regression":
            return tf.square(outputs[..., 0] - targets)
        if self._task == "binary":
            logits = outputs[..., 0]
            if not self._recipe.from_logits:
                logits = tf.clip_by_value(logits, -_SATURATED, _SATURATED)
            return tf.nn.softplus(logits) - logits * targets
        return -tf.reduce_sum(
            tf.one_hot(tf.cast(targets, tf.int32), outputs.shape[-1]) * tf.nn.log_softmax(outputs), -1
        )


def _difficulty_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Has the gradient of a Laplace likelihood in its log scale, capped so that one outlier cannot upset it."""
    surprise = tf.abs(outputs[..., 0] - targets) * tf.exp(tf.minimum(-outputs[..., 1], 30.0))
    return outputs[..., 1] * tf.stop_gradient(1 - tf.minimum(surprise, _LARGEST_SURPRISE))


def _optimizer(recipe: Recipe, steps: int) -> Any:
    rate = recipe.learning_rate
    if recipe.schedule == "cosine":
        warmup = max(1, round(recipe.warmup * steps))
        rate = keras.optimizers.schedules.CosineDecay(
            0.0, max(1, steps - warmup), warmup_target=rate, warmup_steps=warmup
        )
    shared = {"learning_rate": rate, "weight_decay": recipe.weight_decay or None}
    if recipe.optimizer == "adam":
        optimizer = keras.optimizers.Adam(beta_2=recipe.beta_2, **shared)
    else:
        kind = keras.optimizers.SGD if recipe.optimizer == "sgd" else keras.optimizers.RMSprop
        optimizer = kind(momentum=recipe.momentum, **shared)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gate", "slope"])
    return optimizer
