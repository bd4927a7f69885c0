"""Keeping a part of the event's date only where it helps on later rows."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import cache, partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tabserve.common.arrays import Floats, Indices
from tabserve.common.chance import beyond_chance
from tabserve.common.errors import listing
from tabserve.features.calendar import calendar_parts
from tabserve.fields.field import DatePart, Field
from tabserve.fields.times import YEAR
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.periods import later_splits, periods
from tabserve_training.families import objective_of
from tabserve_training.features.design import linear_design
from tabserve_training.features.encoding import encode_held_out

_MOST_CELLS = 500_000
_MOST_ROWS = 20_000
_BLOCKS = 40
_FEWEST_YEARS = 1.5
_STANDARD_ERRORS = 2.5  # strict, since each of several parts has two chances


def with_helpful_date_parts(dataset: Dataset) -> tuple[Dataset, list[str]]:
    """Drops one part after another, unless the family's linear model does clearly better on later rows with it."""
    event = next((field for field in dataset.inputs if field.is_event and field.type == "date"), None)
    if event is None or event.flat:
        return dataset, []
    beside_others = _Trial(dataset, event)
    position = dataset.inputs.index(event)
    alone = _Trial(replace(dataset, fields=[event], values=dataset.values[:, [position]]), event)

    candidates: list[DatePart] = [*reversed(calendar_parts(event)), "trend"]
    days = dataset.values[:, position]
    has_seen_seasons_again = np.nanmax(days) - np.nanmin(days) >= _FEWEST_YEARS * YEAR
    # Within one year a season would only stand in for the trend, and then turn it back.
    kept = tuple(part for part in candidates if part != "season" or has_seen_seasons_again)
    for part in tuple(kept):
        # A cycle that repeats on later rows is real even where other inputs, such as the weather, tell much of it.
        repeats = part != "trend" and alone.repeats(part)
        others = tuple(other for other in kept if other != part)
        if not (repeats or beside_others.helps(part, others)):
            kept = others

    fields = _with_parts(dataset.fields, event, kept)
    dropped = [part for part in candidates if part not in kept]
    note = f"Of '{event.column}' the model sees: {listing(kept) or 'nothing'}."
    if dropped:
        note += f" No clear help on later rows came from its {listing(dropped)}."
    return replace(dataset, fields=fields), [note]


def _with_parts(fields: list[Field], event: Field, parts: tuple[DatePart, ...]) -> list[Field]:
    with_parts = event.model_copy(update={"date_parts": parts})
    return [with_parts if field is event else field for field in fields]


class _Trial:
    """Rolling periods of a sample of the rows."""

    def __init__(self, dataset: Dataset, event: Field) -> None:
        assert dataset.timeline is not None
        size = min(_MOST_ROWS, _MOST_CELLS // len(dataset.inputs))
        rows = np.sort(np.random.default_rng(0).permutation(dataset.rows)[:size])
        self._dataset = dataset
        self._event = event
        self._rows = rows
        self._outcomes = dataset.outcomes.take(rows)
        self._times = dataset.timeline.times[rows]
        self._splits = later_splits(self._times, self._outcomes.y)
        self._later = np.concatenate([np.arange(0), *(period for _, period in self._splits)])
        self._actual = self._outcomes.take(self._later)
        self._expected = cache(self._fit_and_predict)

    def helps(self, part: DatePart, others: tuple[DatePart, ...]) -> bool:
        """Whether the loss on later rows is lower with the part than with the others alone."""
        if not self._splits:
            return False
        row_losses = partial(self._dataset.family.row_losses, self._actual)
        without = self._expected(frozenset(others))
        with_part = self._expected(frozenset({part, *others}))
        gains = row_losses(without) - row_losses(with_part)
        return self._is_clear(gains * self._actual.rate_weight)

    def repeats(self, part: DatePart) -> bool:
        """Whether later outcomes rise and fall as the earlier ones did, even if their level has moved."""
        if not self._splits:
            return False
        level = self._expected(frozenset())
        cycle = self._expected(frozenset({part})) - level
        misses = self._dataset.family.foreseen(self._actual) - level
        agreement = (cycle - cycle.mean(axis=0)) * (misses - misses.mean(axis=0))
        return self._is_clear(agreement.reshape(len(level), -1).sum(axis=1) * self._actual.weight)

    def _is_clear(self, gains: Floats) -> bool:
        """Rows close in time share their luck, so they are counted in blocks."""
        blocks = periods(self._times[self._later], np.arange(len(gains)), _BLOCKS)
        return beyond_chance(np.array([gains[block].sum() for block in blocks]), _STANDARD_ERRORS)

    def _fit_and_predict(self, parts: frozenset[DatePart]) -> Floats:
        """For the later rows, each from a model of those before its period."""
        dataset = replace(self._dataset, fields=_with_parts(self._dataset.fields, self._event, tuple(parts)))
        objective = objective_of(self._dataset.family)
        expected = []
        for earlier, later in self._splits:
            known = self._outcomes.take(earlier)
            features = self._features(dataset, earlier)
            linear = objective.baselines().linear
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                linear.fit(features[earlier], known.rate, sample_weight=known.rate_weight / known.rate_weight.mean())
            expected.append(objective.baseline_expected(linear, features[later], self._outcomes.exposure[later]))
        return np.concatenate(expected)

    def _features(self, dataset: Dataset, known: Indices) -> Floats:
        layout, columns = encode_held_out(dataset, self._rows, known, seed=0)
        return linear_design(layout, columns, known)
