"""From inner values to the columns that a network reads, and from its output back to the target's units."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from tabserve.model.fields import Field, Floats, Record

ScalerKind = Literal["none", "standard", "minmax", "robust", "power"]
_YEAR = 365.2425
_FAR = 1e150


class Scale(Record):
    """A fitted scaler for one column: `(yeo_johnson(x, power) - center) / scale`, with `x` kept within `hold`."""

    center: float = 0.0
    scale: float = 1.0
    power: float | None = None
    hold: tuple[float, float] | None = None

    def invert(self, scaled: Any) -> Any:
        """Takes an array or one float."""
        value = scaled * self.scale + self.center
        if self.power is not None:
            value = _inverse_yeo_johnson(value, self.power)
        return value if self.hold is None else np.clip(value, *self.hold)


class Encoding(Record):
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
            filled[:, column] = _yeo_johnson(filled[:, column], power)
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


def _yeo_johnson(x: Floats, power: float) -> Floats:
    exponent = np.where(x >= 0, power, 2 - power)
    logs = np.log1p(np.abs(x))
    with np.errstate(all="ignore"):
        size = np.where(np.abs(exponent) < 1e-12, logs, np.expm1(exponent * logs) / exponent)
    result: Floats = np.sign(x) * np.minimum(size, _FAR)
    return result


def _inverse_yeo_johnson(y: Floats, power: float) -> Floats:
    """Where the inverse is undefined this gives its limit, an infinity, which the target's `hold` then bounds."""
    exponent = np.where(y >= 0, power, 2 - power)
    with np.errstate(all="ignore"):
        logs = np.where(np.abs(exponent) < 1e-12, np.abs(y), np.log1p(np.maximum(exponent * np.abs(y), -1)) / exponent)
        result: Floats = np.sign(y) * np.expm1(logs)
    return result
