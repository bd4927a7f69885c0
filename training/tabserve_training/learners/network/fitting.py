"""Training one ensemble for each sample, in stacks that run side by side."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.learners.network import Architecture, Network
from tabserve_training.backend import on_cpu
from tabserve_training.families.base import Objective
from tabserve_training.learners.base import Advance, Trained
from tabserve_training.learners.jobs import side_by_side
from tabserve_training.learners.network.runs import Run
from tabserve_training.learners.network.settings import NetworkSettings
from tabserve_training.learners.network.summary import NetworkSummary
from tabserve_training.learners.network.trainer import Stack, total_steps
from tabserve_training.samples.sample import Sample

_CACHED_WEIGHTS = 1_000_000
_MOST_WEIGHTS = 16_000_000
_LIKE_LENGTH = 0.95


def train_networks(
    samples: Sequence[Sample], settings: NetworkSettings, objective: Objective, advance: Advance
) -> list[Trained]:
    runs = [Run.of(sample, settings) for sample in samples]
    plan = _plan_stacks(runs, settings)
    stacks = [[runs[position] for position in positions] for positions in plan]
    jobs = [partial(_train_stack, stack, settings, objective) for stack in stacks]
    sizes = [len(stack) * total_steps(stack, settings) for stack in stacks]
    trained: dict[int, Trained] = {}
    for positions, results in zip(plan, side_by_side(jobs, advance, sizes), strict=True):
        trained.update(zip(positions, results, strict=True))
    return [trained[position] for position in range(len(runs))]


def _train_stack(
    runs: Sequence[Run], settings: NetworkSettings, objective: Objective, advance: Advance
) -> list[Trained]:
    with on_cpu():
        stack = Stack(runs, settings, objective)
        histories = stack.train(advance)
    results = []
    for position, history in enumerate(histories):
        architecture, tensors = stack.model.export(position)
        scores = _held_out_scores(runs[position], architecture, tensors)
        reference = partial(stack.keras_outputs, position)
        summarise = NetworkSummary(architecture, tensors, history)
        results.append(Trained(architecture.model_dump(), tensors, scores, reference, summarise))
    return results


def _held_out_scores(run: Run, architecture: Architecture, tensors: Tensors) -> Floats:
    sample = run.sample
    columns = sample.columns[sample.validation]
    parts = sample.parts[sample.validation]
    scores = np.empty((len(parts), architecture.outputs))
    for part in np.unique(parts):
        validators = Network(architecture.model_dump(), tensors, np.flatnonzero(run.member_parts == part))
        scores[parts == part] = validators(columns[parts == part])
    return scores


def _plan_stacks(runs: list[Run], settings: NetworkSettings) -> list[list[int]]:
    """Which runs train together: those that are alike, in stacks small enough to stay near the processor.

    Each stack is compiled once. The plan ignores the number of cores, so the weights do too.
    """
    alike = _alike(runs, settings)
    basis = runs[0].basis
    features = len(basis.seen) + sum(map(len, basis.pieces["bins"].values()))
    widths = pairwise((features, *settings.hidden))
    weights = settings.members * sum(inputs * units for inputs, units in widths)
    # A network too large for the cache loses nothing by sharing a stack, and saves a compilation.
    budget = _CACHED_WEIGHTS if weights < _CACHED_WEIGHTS else _MOST_WEIGHTS
    plan = []
    for positions in alike:
        stacks = max(1, math.ceil(len(positions) * weights / budget))
        if len(alike) == 1:
            stacks += stacks % 2  # an even number keeps two cores busy to the end
        plan += [part.tolist() for part in np.array_split(positions, min(stacks, len(positions)))]
    return plan


def _alike(runs: list[Run], settings: NetworkSettings) -> list[list[int]]:
    """Those whose plans gave them the same columns and, unless the steps are set, that are of like length."""
    lengths = [len(run.training) for run in runs]
    alike: list[list[int]] = []
    for position in sorted(range(len(runs)), key=lambda position: -lengths[position]):
        for group in alike:
            is_as_long = settings.steps or lengths[position] >= _LIKE_LENGTH * lengths[group[0]]
            if is_as_long and runs[position].sample.layout == runs[group[0]].sample.layout:
                group.append(position)
                break
        else:
            alike.append([position])
    return alike
