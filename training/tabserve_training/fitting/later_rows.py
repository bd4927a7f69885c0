"""What judging a model on later rows tells: how far ahead it holds, and how wide its intervals must be."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.amounts import LEVEL, Amounts
from tabserve.features.trend import TrendSettings, course, tested_until
from tabserve.model.model import Model
from tabserve_training.data.dataset import Dataset
from tabserve_training.families import objective_of
from tabserve_training.fitting.fit import Fitted
from tabserve_training.fitting.own_level import answers_at_own_level
from tabserve_training.spec.recipes import Recipe
from tabserve_training.splits.folds import Folds

_MOST_WIDENING = 10.0
_NOTABLE_WIDENING = 1.05


def looking_ahead(dataset: Dataset, folds: Folds, recipe: Recipe) -> Dataset:
    """The dataset, with what a fit of this recipe needs in order to answer past its last row."""
    if dataset.timeline is None:
        return dataset
    times = dataset.timeline.times
    pairs = zip(folds.train, folds.test, strict=True)
    tested = max(float(np.nanmax(times[later]) - np.nanmax(times[earlier])) for earlier, later in pairs)
    # A printed table's cells are the whole answer.
    return replace(dataset, timeline=replace(dataset.timeline, tested=tested, may_carry=not recipe.printable))


def calibrated_on_later_rows(dataset: Dataset, folds: Folds, fits: Sequence[Fitted]) -> tuple[list[Fitted], list[str]]:
    """Each fit's intervals, widened until they would have held the periods before it. Also gives notes.

    `fits` has one for each fold in order, and may end with one of all rows. No fit is widened by its own test rows.
    """
    if dataset.timeline is None or not isinstance(dataset.family, Amounts):
        return list(fits), []
    misses = [_misses(dataset, fitted, rows) for fitted, rows in zip(fits, folds.test, strict=False)]
    # The first period has none before it. Left narrow, it would stand for a model that is never served.
    lessons = [misses[:fold] or misses[1:] for fold in range(len(fits))]
    factors = [_widening(np.concatenate([np.empty(0), *lesson])) for lesson in lessons]
    widened = [_widened(dataset, fitted, factor) for fitted, factor in zip(fits, factors, strict=True)]
    note = f"Intervals are {factors[-1]:.2f} times as wide as on rows of the same time, so that they hold later ones."
    return widened, [note] if factors[-1] >= _NOTABLE_WIDENING else []


def trend_notes(dataset: Dataset, final: Fitted) -> list[str]:
    trends = [TrendSettings(**step.settings) for step in final.definition.pipeline.features if step.feature == "trend"]
    if not trends or dataset.timeline is None:
        return []
    event = dataset.timeline.field
    warning = f"A request with '{event.name}' after {tested_until(event, trends[0])} gets a warning."
    return [f"{course(event, trends[0])} {warning}"]


def _misses(dataset: Dataset, fitted: Fitted, rows: Indices) -> Floats:
    """How far each outcome is from its prediction, where 1 is the end of its interval on that side."""
    scale = objective_of(dataset.family).interval_scale
    columns = answers_at_own_level(fitted, rows)
    prediction = scale(columns["prediction"])
    miss = scale(dataset.y[rows]) - prediction
    reach = np.where(miss > 0, scale(columns["upper"]), scale(columns["lower"])) - prediction
    beyond_any = np.where(miss == 0, 0, _MOST_WIDENING)
    misses: Floats = np.divide(miss, reach, out=beyond_any, where=reach != 0)
    return misses


def _widening(misses: Floats) -> float:
    if not len(misses):
        return 1.0
    rank = min(math.ceil((len(misses) + 1) * LEVEL), len(misses))
    return float(np.clip(np.sort(misses)[rank - 1], 1, _MOST_WIDENING))


def _widened(dataset: Dataset, fitted: Fitted, factor: float) -> Fitted:
    if factor == 1:
        return fitted
    pipeline = fitted.definition.pipeline
    calibration = objective_of(dataset.family).widened(pipeline.calibration, factor)
    pipeline = pipeline.model_copy(update={"calibration": calibration})
    definition = fitted.definition.model_copy(update={"pipeline": pipeline})
    return replace(fitted, definition=definition, model=Model(definition, fitted.tensors))
