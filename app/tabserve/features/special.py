"""Codes among numbers, such as -999 for no record: each is a level, and none is a quantity."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.features.base import Column, Context, Feature, Fields, Layout, position_of


class SpecialSettings(Frozen):
    fill: dict[str, float]
    """For each field with codes, the ordinary value that stands in for them."""


class Special(Feature):
    """Adds a category for each such field: 0 for an ordinary value, or 1 more than the code's position."""

    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        self._coded = []
        added = []
        for name, fill in SpecialSettings.model_validate(settings).fill.items():
            codes = np.array(fields[name].special_values)
            self._coded.append((position_of(name, layout), codes, np.arange(1.0, len(codes) + 1), fill))
            added.append(Column(name, "special", levels=len(codes) + 1))
        self.layout = (*layout, *added)

    def __call__(self, columns: Floats, context: Context) -> Floats:
        encoded = np.empty((len(columns), len(self.layout)))
        encoded[:, : columns.shape[1]] = columns
        for added, (position, codes, levels, fill) in enumerate(self._coded, start=columns.shape[1]):
            encoded[:, added] = level = (columns[:, position, None] == codes) @ levels
            encoded[level > 0, position] = fill
        return encoded
