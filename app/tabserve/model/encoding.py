"""A model's features in order: from inner values to the columns that learners read."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tabserve.common.arrays import Floats, Tensors, with_prefix
from tabserve.common.frozen import Frozen
from tabserve.features import FEATURES
from tabserve.features.base import Column, Context, Feature, Layout
from tabserve.fields.field import Field


class Step(Frozen):
    """One fitted feature. The names of its tensors begin with its own and a dot."""

    feature: str
    settings: dict[str, Any]


class Encoder:
    def __init__(self, fields: Sequence[Field], steps: Sequence[Step], tensors: Tensors) -> None:
        self._fields = {field.name: field for field in fields}
        self._features: list[Feature] = []
        self.layout: Layout = tuple(Column.of(field) for field in fields if field.role == "input")
        self.cost = 0
        for step in steps:
            self.add(step, with_prefix(tensors, step.feature))

    def add(self, step: Step, own_tensors: Tensors) -> Feature:
        feature = FEATURES[step.feature](step.settings, own_tensors, self._fields, self.layout)
        self._features.append(feature)
        self.layout = feature.layout
        self.cost += feature.cost
        return feature

    def encode(self, values: Floats, context: Context) -> Floats:
        """From `[rows, inputs]` to `[rows, columns]`, as in `layout`."""
        for feature in self._features:
            values = feature(values, context)
        return values
