"""One fit's rows, prepared once for every learner."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.features.base import Layout
from tabserve_training.additive.response import Response
from tabserve_training.families.base import Objective
from tabserve_training.features.encoding import Encoding, fit_encoding
from tabserve_training.features.scaling.scalers import Scaler, fit_target_scaler
from tabserve_training.selection.information import ENOUGH_EVENTS
from tabserve_training.selection.plan import Selection
from tabserve_training.spec.recipes import Recipe

NO_PART = -1
_LEAST_HELD_SHARE = 0.2
_LARGEST_SET_SHARE = 0.26
_FEWEST_VALIDATION_ROWS = 9  # fewer cannot calibrate a 90% interval


@dataclass(frozen=True)
class Sample:
    """Some rows are dealt into parts. Each member of a learner holds one part out, to stop by and to calibrate.

    Members hold out different parts, so an ensemble learns from every row. Nothing outside `rows` is ever read.
    """

    rows: Indices
    """Positions in the dataset. Every other array has one entry for each."""
    seed: int
    encoding: Encoding
    target_scaler: Scaler
    columns: Floats
    """Encoded, `[rows, columns]`."""
    targets: Floats
    """The scaled outcome for one unit of exposure, or the class's position."""
    weights: Floats
    """With a mean of 1."""
    constant: Floats
    """The best scores that ignore the inputs."""
    parts: Indices
    """Counted from 0, or `NO_PART` for a row that everything learns from."""
    directions: dict[int, int]
    """For each monotone column, 1 if the score must rise with it and -1 if it must fall."""
    stops_early: bool
    """False in a calibration fit, whose held-out rows only calibrate."""
    selection: Selection
    groups: Indices | None

    @property
    def layout(self) -> Layout:
        return self.encoding.layout

    @property
    def validation(self) -> Indices:
        return np.flatnonzero(self.parts != NO_PART)

    @property
    def part_count(self) -> int:
        return int(self.parts.max()) + 1

    def validation_sets(self) -> list[Mask]:
        """The parts merged into a few sets, for a learner that is fitted once without each and then to all rows."""
        share = len(self.validation) / len(self.rows)
        count = min(math.ceil(share / _LARGEST_SET_SHARE), self.part_count)
        held = self.parts != NO_PART
        return [held & (self.parts % count == validator) for validator in range(count)]

    def held_out_scores(
        self, fit: Callable[[Indices], Callable[[Floats], Floats]], advance: Callable[[float], None]
    ) -> Floats:
        """`[validation rows, scores]`. `fit` takes the rows to learn from, and gives what scores columns."""
        scores = np.empty((len(self.rows), len(self.constant)))
        sets = self.validation_sets()
        for done, held in enumerate(sets, 1):
            scores[held] = fit(np.flatnonzero(~held))(self.columns[held])
            advance(done / (len(sets) + 1))
        return scores[self.validation]

    def responses(self, objective: Objective, rows: Indices, *, is_plain: bool = False) -> list[Response]:
        """`is_plain` asks for the outcomes as a plain GLM takes them: no zero softened, and no cap but a stated one."""
        groups = None if self.groups is None else self.groups[rows]
        targets = self.targets
        if is_plain:
            dataset = self.selection.dataset
            outcomes = self.selection.outcomes if dataset.target.cap else dataset.outcomes.take(self.rows)
            targets = objective.normalise(self.target_scaler.transform(outcomes.rate), self.weights)
        return Response.each_of(objective, targets[rows], self.weights[rows], groups)


def prepare_sample(
    selection: Selection, objective: Objective, recipe: Recipe, seed: int, holdout: float, most_parts: int
) -> Sample:
    dataset, rows, outcomes = selection.dataset, selection.rows, selection.outcomes
    target_scaler = fit_target_scaler(recipe.target_scaler if objective.scales_target else "none", outcomes.rate)
    weights = outcomes.rate_weight / outcomes.rate_weight.mean()
    targets = objective.softened(objective.normalise(target_scaler.transform(outcomes.rate), weights), weights)

    firsts, groups = dataset.groups_of(rows)
    events = min(selection.information.events, len(firsts))
    held_share = 1.0 if recipe.hold_out_all and recipe.holdout else max(ENOUGH_EVENTS / events, _LEAST_HELD_SHARE)
    totals = np.bincount(groups, outcomes.y) / np.bincount(groups)
    parts = _deal_parts(totals, most_parts, holdout, held_share, np.random.default_rng([seed, 2]))
    encoding, columns = fit_encoding(dataset, rows, recipe.input_scaler, selection.for_features, recipe.printable)
    return Sample(
        rows=rows,
        seed=seed,
        encoding=encoding,
        target_scaler=target_scaler,
        columns=columns,
        targets=targets,
        weights=weights,
        constant=objective.constant(targets, weights),
        parts=parts[groups],
        directions=_directions(encoding.layout) if recipe.keep_monotone else {},
        stops_early=bool(recipe.holdout),
        selection=selection,
        groups=None if dataset.groups is None else groups,
    )


def _directions(layout: Layout) -> dict[int, int]:
    return {position: column.direction for position, column in enumerate(layout) if column.direction}


def _deal_parts(y: Floats, most_parts: int, holdout: float, share: float, generator: np.random.Generator) -> Indices:
    """The part of each of `y`, for about that `share` of them.

    Drawn and dealt in the target's order, so that every part has its share of each class or range.
    """
    if not holdout:
        return np.full(len(y), NO_PART)
    count = int(min(most_parts, 1 / holdout))
    # A few members may each hold out twice as much as asked, so that together they cover every row.
    most = count * holdout * (2 if count >= 4 else 1)
    held = max(round(min(share, most, 1) * len(y)), _FEWEST_VALIDATION_ROWS)
    held = min(held, len(y) - (count == 1))
    parts = np.full(len(y), NO_PART)
    order = np.lexsort((generator.random(len(y)), y))
    ranks = (np.arange(held) + generator.random()) * len(y) / held
    rounds = [generator.permutation(count) for _ in range(held // count + 1)]
    parts[order[ranks.astype(int)]] = np.concatenate(rounds)[:held]
    return parts
