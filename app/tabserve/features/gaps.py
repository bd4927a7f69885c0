"""A gap as a stand-in value, with a column that says it was a gap."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.features.base import Column, Context, Feature, Fields, Layout
from tabserve.fields.field import Field


class GapSettings(Frozen):
    fill: tuple[float, ...]
    """What stands in for a gap in each column."""
    marked: tuple[int, ...]
    """The columns whose gaps are marked in one more. A category has a level for them instead, unless it is flat."""


class Gaps(Feature):
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        own = GapSettings.model_validate(settings)
        self._fill = np.array(own.fill)
        self._marked = np.array(own.marked, dtype=np.intp)
        marks = [_mark(fields[layout[position].field]) for position in own.marked]
        self.layout = (*layout, *marks)

    def __call__(self, columns: Floats, context: Context) -> Floats:
        gaps = np.isnan(columns)
        if np.count_nonzero(gaps):
            columns = np.where(gaps, self._fill, columns)
        if not len(self._marked):
            return columns
        return np.concatenate([columns, gaps.take(self._marked, axis=1)], axis=1)


def _mark(field: Field) -> Column:
    """Learners keep a direction only for a number."""
    if field.gap_effect is None:
        return Column(field.name, "gap", levels=2)
    return Column(field.name, "gap", direction=1 if field.gap_effect == "raises" else -1)
