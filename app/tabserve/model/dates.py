"""What a model makes of dates: their parts, and their distance from the event that a row records."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.fields.field import DatePart, Field

YEAR = 365.2425
CALENDAR_LEVELS: dict[DatePart, list[int]] = {"season": [0, 0], "weekday": [7], "hour": [0, 0]}
"""The columns that each part adds: a number of categories, or 0 for a number. The trend is the field's own column."""


def calendar_parts(field: Field) -> list[DatePart]:
    if field.type != "date":
        return []
    return [part for part in CALENDAR_LEVELS if part in field.date_parts and (part != "hour" or field.has_time)]


def calendar(days: Floats, part: DatePart) -> Floats:
    """From days since 1970, `[rows]`, to the part's columns, `[rows, columns]`."""
    if part == "weekday":
        weekday: Floats = (np.floor(days) + 3) % 7  # 1970 began on a Thursday
        return weekday[:, None]
    turns = days / YEAR if part == "season" else days % 1
    angle = 2 * np.pi * turns
    return np.stack([np.sin(angle), np.cos(angle)], axis=1)


def date_hold(field: Field, values: Floats) -> tuple[float, float] | None:
    """The range that a date's own column is held in. Without a trend it is held still."""
    if field.type != "date":
        return None
    if "trend" not in field.date_parts:
        middle = float(np.median(values))
        return middle, middle
    return float(values.min()), float(values.max())


def duration(days: float) -> str:
    """Such as "3.5 years before"."""
    side = "before" if days < 0 else "after"
    length = abs(days)
    if length < YEAR:
        return f"{length:.0f} days {side}"
    return f"{length / YEAR:.1f} years {side}"


class Distances:
    """Between inner values `[rows, inputs]` and the same with each measured date as its days after the event."""

    def __init__(self, inputs: Sequence[Field]) -> None:
        names = [field.name for field in inputs]
        self.dates = [position for position, field in enumerate(inputs) if field.measured_from]
        self._events = [names.index(field.measured_from) for field in inputs if field.measured_from]

    def measure(self, values: Floats) -> Floats:
        return self._shifted(values, -1) if self.dates else values

    def undo(self, measured: Floats) -> Floats:
        return self._shifted(measured, 1) if self.dates else measured

    def _shifted(self, values: Floats, sign: int) -> Floats:
        shifted = values.copy()
        shifted[:, self.dates] += sign * values[:, self._events]
        return shifted
