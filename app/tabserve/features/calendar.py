"""The parts of a date that come round again: its season, weekday and hour."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.features.base import Column, Context, Feature, Fields, Layout
from tabserve.fields.field import DatePart, Field
from tabserve.fields.times import YEAR

_PARTS: tuple[DatePart, ...] = ("season", "weekday", "hour")
_AS_LEVELS = {"season": "month", "hour": "clock"}
_LEVELS = {"season": [0, 0], "weekday": [7], "hour": [0, 0], "month": [12], "clock": [24]}
"""Of the columns that each kind adds. The trend is the date's own column."""
_FARTHEST_DAY = 1e7


class CalendarSettings(Frozen):
    as_levels: bool = False
    """Whether the season is given as the month and the hour as itself, rather than each as a sine and a cosine."""


class Calendar(Feature):
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        self._parts: list[tuple[int, str]] = []
        renamed = _AS_LEVELS if CalendarSettings.model_validate(settings).as_levels else {}
        added = []
        for position, column in enumerate(layout):
            parts = calendar_parts(fields[column.field]) if column.kind == "value" else []
            for part in (renamed.get(each, each) for each in parts):
                self._parts.append((position, part))
                added += [Column(column.field, part, levels) for levels in _LEVELS[part]]
        self.layout = (*layout, *added)

    def __call__(self, columns: Floats, context: Context) -> Floats:
        added = [_part(columns[:, position], part) for position, part in self._parts]
        return np.concatenate([columns, *added], axis=1)


def calendar_parts(field: Field) -> list[DatePart]:
    if field.type != "date":
        return []
    parts = [part for part in _PARTS if part in field.date_parts]
    return [part for part in parts if part != "hour" or field.has_time]


def _part(days: Floats, part: str) -> Floats:
    """From days since 1970, `[rows]`, to the part's columns, `[rows, columns]`."""
    if part == "weekday":
        weekday: Floats = (np.floor(days) + 3) % 7  # 1970 began on a Thursday
        return weekday[:, None]
    if part == "month":
        dates = np.floor(days).clip(-_FARTHEST_DAY, _FARTHEST_DAY).astype(np.int64).astype("datetime64[D]")
        months: Floats = dates.astype("datetime64[M]").astype(np.float64) % 12
        return months[:, None]
    if part == "clock":
        hours: Floats = np.floor(days % 1 * 24 + 1e-6).clip(0, 23)  # a whole hour may be stored a little early
        return hours[:, None]
    turns = days / YEAR if part == "season" else days % 1
    angle = 2 * np.pi * turns
    return np.stack([np.sin(angle), np.cos(angle)], axis=1)
