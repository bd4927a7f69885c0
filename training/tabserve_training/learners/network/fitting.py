"""Training one ensemble for each sample, in stacks that run side by side."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from functools import partial
from itertools import pairwise

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.learners.network import Architecture, Network
from tabserve_training.families.base import Objective
from tabserve_training.learners.base import Advance, Trained
from tabserve_training.learners.network.portrait import NetworkPortrait
from tabserve_training.learners.network.runs import Run
from tabserve_training.learners.network.trainer import Stack, total_steps
from tabserve_training.samples.sample import Sample
from tabserve_training.spec.recipes import Recipe

_CACHED_WEIGHTS = 1_000_000
_MOST_WEIGHTS = 16_000_000
_LIKE_LENGTH = 0.95


def train_networks(samples: Sequence[Sample], recipe: Recipe, objective: Objective, advance: Advance) -> list[Trained]:
    runs = [Run.of(sample, recipe) for sample in samples]
    plan = _plan_stacks(runs, recipe)
    stacks = [[runs[position] for position in positions] for positions in plan]
    work = sum(len(stack) * total_steps(stack, recipe) for stack in stacks)
    done = [0] * len(plan)
    stop = threading.Event()

    def train(number: int) -> dict[int, Trained]:
        def count(steps: int) -> None:
            if stop.is_set():
                raise CancelledError
            done[number] += steps * len(plan[number])
            advance(sum(done) / work)

        count(0)
        stack = Stack(stacks[number], recipe, objective)
        results = []
        for position, history in enumerate(stack.train(count)):
            architecture, tensors = stack.model.export(position)
            scores = _held_out_scores(stacks[number][position], architecture, tensors)
            reference = partial(stack.keras_outputs, position)
            portrait = NetworkPortrait(architecture, tensors, history)
            results.append(Trained(architecture.model_dump(), tensors, scores, reference, portrait))
        return dict(zip(plan[number], results, strict=True))

    trained: dict[int, Trained] = {}
    with ThreadPoolExecutor(min(len(plan), os.cpu_count() or 1)) as pool:
        try:
            pending = {pool.submit(train, number) for number in range(len(plan))}
            while pending:
                # Polars installs a signal handler under which Ctrl-C cannot end a wait that has no timeout.
                finished, pending = wait(pending, timeout=0.1)
                for future in finished:
                    trained |= future.result()
        finally:
            stop.set()
    return [trained[position] for position in range(len(runs))]


def _held_out_scores(run: Run, architecture: Architecture, tensors: Tensors) -> Floats:
    sample = run.sample
    columns = sample.columns[sample.validation]
    parts = sample.parts[sample.validation]
    scores = np.empty((len(parts), architecture.outputs))
    for part in np.unique(parts):
        judges = Network(architecture.model_dump(), tensors, np.flatnonzero(run.member_parts == part))
        scores[parts == part] = judges(columns[parts == part])
    return scores


def _plan_stacks(runs: list[Run], recipe: Recipe) -> list[list[int]]:
    """Which runs train together: those of like length, in stacks small enough to stay near the processor.

    Each stack is compiled once. The plan ignores the number of cores, so the weights do too.
    """
    alike = _by_length(runs, recipe)
    basis = runs[0].basis
    features = len(basis.seen) + sum(map(len, basis.pieces["bins"].values()))
    widths = pairwise((features, *recipe.hidden))
    weights = recipe.members * sum(inputs * units for inputs, units in widths)
    # A network too large for the cache loses nothing by sharing a stack, and saves a compilation.
    budget = _CACHED_WEIGHTS if weights < _CACHED_WEIGHTS else _MOST_WEIGHTS
    plan = []
    for positions in alike:
        stacks = max(1, math.ceil(len(positions) * weights / budget))
        if len(alike) == 1:
            stacks += stacks % 2  # an even number keeps two cores busy to the end
        plan += [part.tolist() for part in np.array_split(positions, min(stacks, len(positions)))]
    return plan


def _by_length(runs: list[Run], recipe: Recipe) -> list[list[int]]:
    lengths = [len(run.training) for run in runs]
    longest_first = sorted(range(len(runs)), key=lambda position: -lengths[position])
    if recipe.steps:
        return [longest_first]
    alike: list[list[int]] = []
    for position in longest_first:
        if not alike or lengths[position] < _LIKE_LENGTH * lengths[alike[-1][0]]:
            alike.append([])
        alike[-1].append(position)
    return alike
