"""A date as its distance from the event that a row records, such as a customer's age on the day of a loan."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.features.base import Context, Feature, Fields, Layout, position_of
from tabserve.fields.field import Field
from tabserve.fields.rows import Notice
from tabserve.fields.times import YEAR

_SLACK = 0.1  # of a distance's range: the oldest customer grows older, and that is only time passing


class DistanceSettings(Frozen):
    ranges: dict[str, tuple[float, float]]
    """For each such date, the least and most days after the event in training."""


class Distance(Feature):
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        self._distances = Distances(fields[column.field] for column in layout)
        self._limits = []
        for name, (least, most) in DistanceSettings.model_validate(settings).ranges.items():
            warning = _warning(fields[name], least, most)
            self._limits.append((position_of(name, layout), *_with_slack(least, most), warning))
        columns = list(layout)
        for position in self._distances.dates:
            columns[position] = replace(layout[position], kind="distance")
        self.layout = tuple(columns)

    def __call__(self, columns: Floats, context: Context) -> Floats:
        measured = self._distances.measure(columns)
        for position, low, high, warning in self._limits:
            days = measured[:, position]
            outside = np.flatnonzero((days < low) | (days > high))
            context.warnings += [(row, warning) for row in outside.tolist()]
        return measured


class Distances:
    """Between inner values `[rows, fields]` and the same with each measured date as its days after the event."""

    def __init__(self, fields: Iterable[Field]) -> None:
        fields = list(fields)
        names = [field.name for field in fields]
        self.dates = [position for position, field in enumerate(fields) if field.measured_from]
        self._events = [names.index(field.measured_from) for field in fields if field.measured_from]

    def measure(self, values: Floats) -> Floats:
        return self._shifted(values, -1) if self.dates else values

    def undo(self, measured: Floats) -> Floats:
        return self._shifted(measured, 1) if self.dates else measured

    def _shifted(self, values: Floats, sign: int) -> Floats:
        shifted = values.copy()
        shifted[:, self.dates] += sign * values[:, self._events]
        return shifted


def duration(days: float) -> str:
    """Such as "3.5 years before"."""
    side = "before" if days < 0 else "after"
    length = abs(days)
    if length < YEAR:
        return f"{length:.0f} days {side}"
    return f"{length / YEAR:.1f} years {side}"


def _with_slack(least: float, most: float) -> tuple[float, float]:
    """A date that always came before the event, or always after, has no slack on the other side of it."""
    slack = _SLACK * (most - least)
    low = max(least - slack, 0) if least >= 0 else least - slack
    high = min(most + slack, 0) if most <= 0 else most + slack
    return low, high


def _warning(field: Field, least: float, most: float) -> Notice:
    seen = f"{duration(least)} to {duration(most)} '{field.measured_from}'"
    message = f"'{field.name}' is outside the training range, {seen}."
    return {"field": field.name, "code": "out_of_range", "message": message}
