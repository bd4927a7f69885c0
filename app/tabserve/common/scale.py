"""A fitted scaler for one column, as plain numbers."""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from pydantic import ConfigDict, Field

from tabserve.common.arrays import Floats
from tabserve.common.frozen import Frozen

_FAR = 1e150
_NEARLY_ZERO = 1e-12

ClipBounds = Annotated[tuple[float, float] | None, Field(alias="hold")]
"""The least and the most that a value may be. The alias is its key in a manifest."""


class Scale(Frozen):
    """`(yeo_johnson(x, power) - center) / scale`, with `x` kept within `clip_bounds`."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    center: float = 0.0
    scale: float = 1.0
    power: float | None = None
    clip_bounds: ClipBounds = None

    def invert(self, scaled: Any) -> Any:
        """Takes an array of any shape, or one float."""
        value = scaled * self.scale + self.center
        if self.power is not None:
            value = _inverse_yeo_johnson(value, self.power)
        if self.clip_bounds is not None:
            value = np.clip(value, *self.clip_bounds)
        return value


def yeo_johnson(x: Floats, power: float) -> Floats:
    """Elementwise, and finite for any finite `x`."""
    exponent = np.where(x >= 0, power, 2 - power)
    logs = np.log1p(np.abs(x))
    with np.errstate(all="ignore"):
        powers = np.expm1(exponent * logs) / exponent
    size = np.where(np.abs(exponent) < _NEARLY_ZERO, logs, powers)
    result: Floats = np.sign(x) * np.minimum(size, _FAR)
    return result


def _inverse_yeo_johnson(y: Floats, power: float) -> Floats:
    """Where the inverse is undefined this gives its limit, an infinity, which `clip_bounds` then limit."""
    exponent = np.where(y >= 0, power, 2 - power)
    size = np.abs(y)
    with np.errstate(all="ignore"):
        roots = np.log1p(np.maximum(exponent * size, -1)) / exponent
        logs = np.where(np.abs(exponent) < _NEARLY_ZERO, size, roots)
        result: Floats = np.sign(y) * np.expm1(logs)
    return result
