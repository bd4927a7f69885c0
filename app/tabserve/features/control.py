"""Columns that were fitted, such as a calendar year, and that every answer holds at one value."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.features.base import Column, Context, Feature, Fields, Layout

CONTROL = "control"


class ControlSettings(Frozen):
    held: dict[str, float]
    """The inner value of each such field."""


class Control(Feature):
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        held = ControlSettings.model_validate(settings).held
        self._values = np.array(list(held.values()))
        self.layout = (*layout, *(replace(Column.of(fields[name]), kind=CONTROL) for name in held))

    def __call__(self, columns: Floats, context: Context) -> Floats:
        held = np.tile(self._values, (len(columns), 1))
        if context.controls is not None:
            held = np.where(np.isnan(context.controls), held, context.controls)
        return np.concatenate([columns, held], axis=1)
