"""Numbers brought to a like size."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.common.scale import Scale, yeo_johnson
from tabserve.features.base import Context, Feature, Fields, Layout


class ScalingSettings(Frozen):
    scales: dict[int, Scale]
    """By the column's position. Any other column stays as it is."""


class Scaling(Feature):
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        self.layout = layout
        self._center = np.zeros(len(layout))
        self._gain = np.ones(len(layout))
        self._low = np.full(len(layout), -np.inf)
        self._high = np.full(len(layout), np.inf)
        self._powers = {}
        for position, scale in ScalingSettings.model_validate(settings).scales.items():
            self._center[position] = scale.center
            self._gain[position] = 1 / scale.scale
            if scale.clip_bounds is not None:
                self._low[position], self._high[position] = scale.clip_bounds
            if scale.power is not None:
                self._powers[position] = scale.power
        self._clips = bool(np.isfinite(self._low).any())

    def __call__(self, columns: Floats, context: Context) -> Floats:
        if self._clips or self._powers:
            columns = self._reshaped(columns)
        scaled: Floats = columns - self._center
        scaled *= self._gain
        return scaled

    def _reshaped(self, columns: Floats) -> Floats:
        reshaped: Floats = np.maximum(columns, self._low)
        np.minimum(reshaped, self._high, out=reshaped)
        for position, power in self._powers.items():
            reshaped[:, position] = yeo_johnson(reshaped[:, position], power)
        return reshaped
