"""The parts of a date that come round again: its season, weekday and hour."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.features.base import Column, Context, Feature, Fields, Layout
from tabserve.fields.field import DatePart, Field
from tabserve.fields.times import YEAR

_LEVELS: dict[DatePart, list[int]] = {"season": [0, 0], "weekday": [7], "hour": [0, 0]}
"""Of the columns that each part adds. The trend is the date's own column."""


class Calendar(Feature):
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        self._parts: list[tuple[int, DatePart]] = []
        added = []
        for position, column in enumerate(layout):
            parts = calendar_parts(fields[column.field]) if column.kind == "value" else []
            for part in parts:
                self._parts.append((position, part))
                added += [Column(column.field, part, levels) for levels in _LEVELS[part]]
        self.layout = (*layout, *added)

    def __call__(self, columns: Floats, context: Context) -> Floats:
        added = [_part(columns[:, position], part) for position, part in self._parts]
        return np.concatenate([columns, *added], axis=1)


def calendar_parts(field: Field) -> list[DatePart]:
    if field.type != "date":
        return []
    parts = [part for part in _LEVELS if part in field.date_parts]
    return [part for part in parts if part != "hour" or field.has_time]


def _part(days: Floats, part: DatePart) -> Floats:
    """From days since 1970, `[rows]`, to the part's columns, `[rows, columns]`."""
    if part == "weekday":
        weekday: Floats = (np.floor(days) + 3) % 7  # 1970 began on a Thursday
        return weekday[:, None]
    turns = days / YEAR if part == "season" else days % 1
    angle = 2 * np.pi * turns
    return np.stack([np.sin(angle), np.cos(angle)], axis=1)
