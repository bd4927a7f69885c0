"""Fitting one recipe to several sets of rows at once, each ending as a calibrated, servable predictor."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from tabserve.model.fields import Floats, Indices
from tabserve.model.network import Architecture, Network, Tensors
from tabserve.model.outputs import IntervalCalibration, ProbabilityCalibration
from tabserve.model.predictor import Pipeline, Predictor
from tabserve_training.data.dataset import Dataset
from tabserve_training.fitting.calibration import calibrate_interval, calibrate_probabilities
from tabserve_training.fitting.groups import Group, prepare_group
from tabserve_training.fitting.scalers import Scalers
from tabserve_training.fitting.trainer import Diverged, History, Stack, total_steps
from tabserve_training.recipes import Recipe

Progress = Callable[[float], None]
_TWIN_HOLDOUT = 0.2
_CACHED_WEIGHTS = 1_000_000
_MOST_WEIGHTS = 16_000_000


@dataclass(frozen=True)
class Trained:
    group: Group
    architecture: Architecture
    tensors: Tensors
    history: History
    keras_outputs: Callable[[Floats], Floats]


@dataclass(frozen=True)
class Fitted:
    pipeline: Pipeline
    tensors: Tensors
    predictor: Predictor
    history: History
    scalers: Scalers
    keras_outputs: Callable[[Floats], Floats]

    def reference_answers(self, values: Floats) -> Floats:
        """What Keras and scikit-learn answer, to compare with `Predictor.uncalibrated`."""
        outputs = self.keras_outputs(self.scalers.encode_with_sklearn(values))
        is_regression = isinstance(self.pipeline.calibration, IntervalCalibration)
        return self.scalers.decode_with_sklearn(outputs[:, :1]) if is_regression else outputs


def fit(
    dataset: Dataset, recipe: Recipe, row_sets: Sequence[Indices], seed: int, progress: Progress = lambda share: None
) -> list[Fitted]:
    """A recipe that holds nothing out is calibrated by a twin that does, and that is then thrown away."""
    seeds = [int(np.random.SeedSequence([seed, i]).generate_state(1)[0]) for i in range(len(row_sets))]
    holdouts = [recipe.holdout] if recipe.holdout else [0.0, _TWIN_HOLDOUT]
    groups = [
        prepare_group(dataset, rows, recipe, own_seed, holdout)
        for holdout in holdouts
        for rows, own_seed in zip(row_sets, seeds, strict=True)
    ]
    trained = _train(groups, recipe, dataset, progress)
    pairs = zip(trained[: len(row_sets)], trained[-len(row_sets) :], strict=True)
    return [_finish(dataset, served, validated) for served, validated in pairs]


def _train(groups: list[Group], recipe: Recipe, dataset: Dataset, progress: Progress) -> list[Trained]:
    plan = _plan_stacks(groups, recipe)
    work = sum(len(stack) * total_steps([groups[i] for i in stack], recipe) for stack in plan)
    done, stop = [0] * len(plan), threading.Event()

    def run(number: int) -> dict[int, Trained]:
        def advance(steps: int) -> None:
            if stop.is_set():
                raise CancelledError
            done[number] += steps * len(plan[number])
            progress(sum(done) / work)

        advance(0)
        stack = Stack([groups[i] for i in plan[number]], recipe, dataset.target.task)
        return {
            i: Trained(groups[i], *stack.model.export(position), history, partial(stack.keras_outputs, position))
            for position, (i, history) in enumerate(zip(plan[number], stack.train(advance), strict=True))
        }

    trained: dict[int, Trained] = {}
    with ThreadPoolExecutor(min(len(plan), os.cpu_count() or 1)) as pool:
        try:
            pending = {pool.submit(run, number) for number in range(len(plan))}
            while pending:
                # Polars installs a signal handler under which Ctrl-C cannot end a wait that has no timeout.
                finished, pending = wait(pending, timeout=0.1)
                for future in finished:
                    trained |= future.result()
        finally:
            stop.set()
    return [trained[i] for i in range(len(groups))]


def _plan_stacks(groups: list[Group], recipe: Recipe) -> list[list[int]]:
    """Which groups train together: those of like length, in stacks small enough to stay near the processor.

    Each stack is compiled once. The plan ignores the number of cores, so the weights do too.
    """
    alike: list[list[int]] = []
    for index in sorted(range(len(groups)), key=lambda i: -len(groups[i].training)):
        if not alike or (not recipe.steps and len(groups[index].training) < 0.95 * len(groups[alike[-1][0]].training)):
            alike.append([])
        alike[-1].append(index)
    basis = groups[0].basis
    features = len(basis.seen) + sum(map(len, basis.pieces["bins"].values()))
    weights = recipe.members * sum(a * b for a, b in pairwise((features, *recipe.hidden)))
    # A network too large for the cache loses nothing by sharing a stack, and saves a compilation.
    budget = _CACHED_WEIGHTS if weights < _CACHED_WEIGHTS else _MOST_WEIGHTS
    plan = []
    for indices in alike:
        stacks = max(1, math.ceil(len(indices) * weights / budget))
        stacks += stacks % 2 if len(alike) == 1 else 0  # an even number keeps two cores busy to the end
        plan += [part.tolist() for part in np.array_split(indices, min(stacks, len(indices)))]
    return plan


def _finish(dataset: Dataset, served: Trained, validated: Trained) -> Fitted:
    scalers = served.group.scalers
    calibration = _calibrate(dataset, validated)
    pipeline = Pipeline(encoding=scalers.encoding, architecture=served.architecture, calibration=calibration)
    predictor = Predictor(dataset.inputs, dataset.target, pipeline, served.tensors)
    return Fitted(pipeline, served.tensors, predictor, validated.history, scalers, served.keras_outputs)


def _calibrate(dataset: Dataset, trained: Trained) -> IntervalCalibration | ProbabilityCalibration:
    group = trained.group
    rows, parts = group.rows[group.validation], group.row_parts[group.validation]
    columns, y = group.scalers.encode(dataset.values[rows]), dataset.y[rows]
    raw = np.empty((len(rows), trained.architecture.outputs))
    for part in np.unique(parts):
        judges = Network(trained.architecture, trained.tensors, np.flatnonzero(group.member_parts == part))
        raw[parts == part] = judges(columns[parts == part])
    if not np.isfinite(raw).all():
        raise Diverged
    if dataset.target.task != "regression":
        return calibrate_probabilities(raw, y)
    prediction = np.clip(group.scalers.encoding.target.invert(raw[:, 0]), dataset.target.min, dataset.target.max)
    known = dataset.y[group.rows]
    return calibrate_interval(raw, prediction, y, float(known.mean()), float(known.std()) or 1.0)
