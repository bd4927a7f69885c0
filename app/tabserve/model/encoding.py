"""From inner values to the columns that learners read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.frozen import Frozen
from tabserve.common.scale import Scale, yeo_johnson
from tabserve.fields.field import Field

ScalerKind = Literal["none", "standard", "minmax", "robust", "power"]
_YEAR = 365.2425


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
    then each date's season (2 columns), weekday and, where it has one, time of day (2 columns).
    """
    # Two more than the known categories: one for "other" and one for a gap.
    levels = [len(f.categories) + 2 if f.type == "category" else 0 for f in inputs]
    levels += [2 for f in inputs if f.optional and f.type != "category"]
    for date in (f for f in inputs if f.type == "date"):
        levels += [0, 0, 7, 0, 0] if date.has_time else [0, 0, 7]
    return levels


class Encoder:
    def __init__(self, inputs: Sequence[Field], encoding: Encoding) -> None:
        self._fill = np.array(encoding.fill)
        self._center = np.array([scale.center for scale in encoding.inputs])
        self._gain = np.array([1 / scale.scale for scale in encoding.inputs])
        self._held = [(i, s.hold) for i, s in enumerate(encoding.inputs) if s.hold is not None]
        self._powers = [(i, s.power) for i, s in enumerate(encoding.inputs) if s.power is not None]
        self._flagged = [i for i, f in enumerate(inputs) if f.optional and f.type != "category"]
        self._dates = [(i, f.has_time) for i, f in enumerate(inputs) if f.type == "date"]
        self._only_scales = not (self._held or self._powers or self._flagged or self._dates)

    def encode(self, values: Floats) -> Floats:
        gaps = np.isnan(values)
        if self._only_scales and not np.count_nonzero(gaps):
            scaled: Floats = (values - self._center) * self._gain
            return scaled
        filled = np.where(gaps, self._fill, values)
        extras = [gaps[:, self._flagged]] if self._flagged else []
        extras += [_calendar(filled[:, column], has_time) for column, has_time in self._dates]
        for column, hold in self._held:
            filled[:, column] = np.clip(filled[:, column], *hold)
        for column, power in self._powers:
            filled[:, column] = yeo_johnson(filled[:, column], power)
        filled -= self._center
        filled *= self._gain
        return np.concatenate([filled, *extras], axis=1) if extras else filled


def _calendar(days: Floats, has_time: bool) -> Floats:
    season = 2 * np.pi * days / _YEAR
    parts = [np.sin(season), np.cos(season), (np.floor(days) + 3) % 7]  # 1970 began on a Thursday
    if has_time:
        clock = 2 * np.pi * (days % 1)
        parts += [np.sin(clock), np.cos(clock)]
    return np.stack(parts, axis=1)
