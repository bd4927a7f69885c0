"""A curve for each number and an effect for each level, which add up under the family's link."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tabserve.common.arrays import Floats, Indices, Tensors
from tabserve.learners.linear import Linear
from tabserve.learners.pieces import Pieces
from tabserve_training.additive.directions import keep_directions
from tabserve_training.additive.edges import bands_for_each
from tabserve_training.additive.solver import Solver
from tabserve_training.additive.terms import Variable
from tabserve_training.additive.variables import number_variable
from tabserve_training.families.base import Objective
from tabserve_training.learners.base import Advance, LearnerSettings, LearnerSummary, Trained, Trainer
from tabserve_training.learners.jobs import side_by_side
from tabserve_training.samples.sample import Sample

_MOST_BANDS = 16


def train_linear(
    samples: Sequence[Sample], settings: LearnerSettings, objective: Objective, advance: Advance
) -> list[Trained]:
    return side_by_side([partial(_train, sample, objective) for sample in samples], advance)


def _train(sample: Sample, objective: Objective, advance: Advance) -> Trained:
    numbers = sum(not column.levels for column in sample.layout)
    bands = min(bands_for_each(2 * numbers * len(sample.constant)), _MOST_BANDS)
    variables = []
    for position, (column, values) in enumerate(zip(sample.layout, sample.columns.T, strict=True)):
        if column.levels:
            variables.append(Variable(values.astype(np.intp), column.levels, np.zeros(0)))
        else:
            variables.append(number_variable(values, bands, sample.directions.get(position, 0)))
    fit = partial(_fit, sample, objective, variables)
    scores = sample.held_out_scores(lambda known: Linear({}, fit(known)), advance)
    tensors = fit(np.arange(len(sample.rows)))
    summary = f"Curves of {len(tensors['pieces.source']):,} straight pieces in all, and an effect for each level."
    return Trained({}, tensors, scores, Linear({}, tensors), lambda validated: LearnerSummary(summary))


def _fit(sample: Sample, objective: Objective, variables: list[Variable], rows: Indices) -> Tensors:
    variables = [replace(variable, bins=variable.bins[rows]) for variable in variables]
    responses = sample.responses(objective, rows)
    bias = np.empty(len(responses))
    effects: list[Floats] = [np.zeros((variable.size, len(responses))) for variable in variables]
    for score, response in enumerate(responses):
        solver = Solver(response, variables)
        keep_directions(solver, variables, solver.remove_idle())
        bias[score] = response.centre + response.unit * solver.coefficients[0]
        for position, own in zip(solver.one_way, solver.effects(), strict=True):
            effects[position][:, score] = response.unit * own
    return _export(variables, effects, bias)


def _export(variables: list[Variable], effects: list[Floats], bias: Floats) -> Tensors:
    """Each of `effects` is `[bins, scores]`."""
    sources: list[int] = []
    pieces: list[Floats] = [np.zeros((0, len(Pieces.PARTS)))]
    kernel: list[Floats] = [np.zeros((0, len(bias)))]
    for position, (variable, heights) in enumerate(zip(variables, effects, strict=True)):
        if variable.ordered > 1 and heights.any():
            knots, heights = _extended(variable.centres, heights)
            rises = np.diff(heights, axis=0)
            if variable.direction:
                rises = variable.direction * (variable.direction * rises).clip(0)
            sources += [position] * len(rises)
            pieces.append(np.column_stack([knots[:-1], knots[1:], knots[:-1], 1 / np.diff(knots)]))
            kernel.append(rises)
            bias = bias + heights[0]
    categories = [position for position, variable in enumerate(variables) if not variable.ordered]
    sizes = [variables[position].size for position in categories]
    tensors = {f"pieces.{name}": part for name, part in zip(Pieces.PARTS, np.vstack(pieces).T, strict=True)}
    return tensors | {
        "pieces.source": np.array(sources, dtype=np.int32),
        "pieces.kernel": np.vstack(kernel),
        "categories.source": np.array(categories, dtype=np.int32),
        "categories.first": np.cumsum([0, *sizes], dtype=np.int32)[:-1],
        "categories.effects": np.vstack([kernel[0], *(effects[position] for position in categories)]),
        "bias": bias,
    }


def _extended(centres: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """A curve through the middles of the bands, which goes on for their whole width each way.

    It keeps the slope of its last piece, but never a steeper one than it has overall, nor one the other way.
    """
    width, rise = centres[-1] - centres[0], heights[-1] - heights[0]
    slopes = np.diff(heights, axis=0) / np.diff(centres)[:, None]
    before, after = (width * slopes[[0, -1]]).clip(np.minimum(rise, 0), np.maximum(rise, 0))
    knots = np.concatenate([[centres[0] - width], centres, [centres[-1] + width]])
    return knots, np.vstack([heights[0] - before, heights, heights[-1] + after])


TRAINER = Trainer(
    description="A curve for each number and an effect for each level, which add up under the family's link.",
    settings=LearnerSettings,
    train=train_linear,
    usual_weight=0.15,
    effort=0.05,
    is_additive=True,
)
