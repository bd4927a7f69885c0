"""From inner values to the columns that learners read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.frozen import Frozen
from tabserve.common.scale import Scale, yeo_johnson
from tabserve.fields.field import DatePart, Field
from tabserve.model.dates import CALENDAR_LEVELS, Distances, calendar, calendar_parts

ScalerKind = Literal["none", "standard", "minmax", "robust", "power"]


class Encoding(Frozen):
    input_scaler: ScalerKind
    inputs: tuple[Scale, ...]
    fill: tuple[float, ...]
    """What stands in for a gap, for each input."""
    target_scaler: ScalerKind = "none"
    target: Scale = Scale()


def column_levels(inputs: Sequence[Field]) -> list[int]:
    """For each encoded column, its number of categories, or 0 for a number.

    The columns are the inputs in order, then a was-missing column for each optional input that is not a category,
    then the calendar parts of each date.
    """
    # Two more than the known categories: one for "other" and one for a gap.
    levels = [len(field.categories) + 2 if field.type == "category" else 0 for field in inputs]
    levels += [2] * len(_with_missing_column(inputs))
    for _, part in _calendar_columns(inputs):
        levels += CALENDAR_LEVELS[part]
    return levels


def _with_missing_column(inputs: Sequence[Field]) -> list[int]:
    return [position for position, field in enumerate(inputs) if field.optional and field.type != "category"]


def _calendar_columns(inputs: Sequence[Field]) -> list[tuple[int, DatePart]]:
    columns: list[tuple[int, DatePart]] = []
    for position, field in enumerate(inputs):
        columns += [(position, part) for part in calendar_parts(field)]
    return columns


class Encoder:
    def __init__(self, inputs: Sequence[Field], encoding: Encoding) -> None:
        scales = encoding.inputs
        self._distances = Distances(inputs)
        self._fill = np.array(encoding.fill)
        self._center = np.array([scale.center for scale in scales])
        self._gain = np.array([1 / scale.scale for scale in scales])
        self._holds = {column: scale.hold for column, scale in enumerate(scales) if scale.hold is not None}
        self._powers = {column: scale.power for column, scale in enumerate(scales) if scale.power is not None}
        self._flagged = _with_missing_column(inputs)
        self._calendar = _calendar_columns(inputs)
        self._only_scales = not (self._holds or self._powers or self._flagged or self._calendar)

    def encode(self, values: Floats) -> Floats:
        """From `[rows, inputs]` to `[rows, columns]`, laid out as `column_levels` says."""
        values = self._distances.measure(values)
        gaps = np.isnan(values)
        if self._only_scales and not np.count_nonzero(gaps):
            scaled: Floats = (values - self._center) * self._gain
            return scaled

        filled = np.where(gaps, self._fill, values)
        extras = [gaps[:, self._flagged]] if self._flagged else []
        extras += [calendar(filled[:, column], part) for column, part in self._calendar]
        for column, hold in self._holds.items():
            filled[:, column] = np.clip(filled[:, column], *hold)
        for column, power in self._powers.items():
            filled[:, column] = yeo_johnson(filled[:, column], power)
        filled -= self._center
        filled *= self._gain
        return np.concatenate([filled, *extras], axis=1) if extras else filled
