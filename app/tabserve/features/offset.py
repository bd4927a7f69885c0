"""A fixed factor on the answer, such as a promised discount."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.features.base import Context, Feature, Fields, Layout, position_of


class OffsetSettings(Frozen):
    field: str


class Offset(Feature):
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        self.layout = layout
        self._name = OffsetSettings.model_validate(settings).field
        self._position = position_of(self._name, layout)

    def __call__(self, columns: Floats, context: Context) -> Floats:
        context.factors[self._name] = columns[:, self._position]
        # A learner that saw the discount would learn to take it back.
        hidden = columns.copy(order="K")
        hidden[:, self._position] = 1.0
        return hidden
