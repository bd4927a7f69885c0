"""One fit's rows, prepared once for every learner."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.features.base import Layout
from tabserve_training.data.dataset import Dataset
from tabserve_training.families.base import Objective
from tabserve_training.features.encoding import Encoding, fit_encoding
from tabserve_training.features.scaling.scalers import Scaler, fit_target_scaler
from tabserve_training.size import are_few
from tabserve_training.spec.recipes import Recipe

NO_PART = -1
_ENOUGH_VALIDATION_ROWS = 2000
_ENOUGH_VALIDATION_SHARE = 0.2  # of a large table, where the outcome may be rare
_LARGEST_SET_SHARE = 0.26
_FEWEST_FOLDS = 4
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
    """False in a twin, whose held-out rows only calibrate."""
    claims: int | None = None
    """How many the table has, if its outcomes are mostly zero. Luck then decides much of a held-out loss."""
    notes: tuple[str, ...] = ()
    """What the user should know of how the targets were prepared."""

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


def prepare_sample(
    dataset: Dataset, objective: Objective, rows: Indices, recipe: Recipe, seed: int, holdout: float, most_parts: int
) -> Sample:
    outcomes = dataset.outcomes.take(rows)
    target_scaler = fit_target_scaler(recipe.target_scaler if objective.scales_target else "none", outcomes.rate)
    targets = target_scaler.transform(outcomes.rate)
    weights = outcomes.rate_weight / outcomes.rate_weight.mean()
    targets = objective.normalise(targets, weights)
    constant = objective.constant(targets, weights)

    firsts, groups = dataset.groups_of(rows)
    generator = np.random.default_rng([seed, 2])
    y = outcomes.y[firsts]
    holds_out_all = recipe.hold_out_all or are_few(dataset.claims)
    if holds_out_all and recipe.holdout and most_parts >= _FEWEST_FOLDS:
        totals = np.bincount(groups, outcomes.y).astype(float)
        parts = _deal(totals, most_parts, len(y), generator)[groups]
    else:
        parts = _deal_parts(y, most_parts, holdout, generator)[groups]
    encoding, columns = fit_encoding(dataset, rows, recipe.input_scaler, seed, recipe.printable)
    return Sample(
        rows=rows,
        seed=seed,
        encoding=encoding,
        target_scaler=target_scaler,
        columns=columns,
        targets=targets,
        weights=weights,
        constant=constant,
        parts=parts,
        directions=_directions(encoding.layout) if recipe.keep_monotone else {},
        stops_early=bool(recipe.holdout),
        claims=dataset.claims,
    )


def _directions(layout: Layout) -> dict[int, int]:
    return {position: column.direction for position, column in enumerate(layout) if column.direction}


def _deal_parts(y: Floats, most_parts: int, holdout: float, generator: np.random.Generator) -> Indices:
    """The part of each of `y`."""
    if not holdout:
        return np.full(len(y), NO_PART)
    enough = max(_ENOUGH_VALIDATION_ROWS, _ENOUGH_VALIDATION_SHARE * len(y))
    size = min(holdout * len(y), enough / min(most_parts, 2))
    count = int(min(most_parts, 1 / holdout, np.ceil(enough / size)))
    held = max(round(count * size), _FEWEST_VALIDATION_ROWS)
    return _deal(y, count, min(held, len(y) - (count == 1)), generator)


def _deal(y: Floats, count: int, held: int, generator: np.random.Generator) -> Indices:
    """Drawn and dealt in the target's order, so that every part has its share of each class or range."""
    parts = np.full(len(y), NO_PART)
    order = np.lexsort((generator.random(len(y)), y))
    ranks = (np.arange(held) + generator.random()) * len(y) / held
    rounds = [generator.permutation(count) for _ in range(held // count + 1)]
    parts[order[ranks.astype(int)]] = np.concatenate(rounds)[:held]
    return parts
