"""A category as one number: what its level's rows showed of the outcome, as far as that is credible."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.features.base import Column, Context, Feature, Fields, Layout, position_of


class EffectSettings(Frozen):
    fields: tuple[str, ...]


class Effects(Feature):
    """The tensor `NAME.levels` is `[levels, outputs]`. With `within`, the group's row of `NAME.groups` is added."""

    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        names = EffectSettings.model_validate(settings).fields
        self._lookups = []
        for name in names:
            sources = {"levels": name, "groups": fields[name].within}
            terms = []
            for table, source in sources.items():
                if source is not None:
                    terms.append((position_of(source, layout), tensors[f"{name}.{table}"].astype(np.float64)))
            self._lookups.append(terms)
        outputs = tensors[f"{names[0]}.levels"].shape[1]
        self._placing = Placing(layout, names, "effect", outputs)
        self.layout = self._placing.layout

    def __call__(self, columns: Floats, context: Context) -> Floats:
        effects = []
        for (position, table), *groups in self._lookups:
            effect = table.take(columns[:, position].astype(np.intp), axis=0)
            for position, table in groups:
                effect += table.take(columns[:, position].astype(np.intp), axis=0)
            effects.append(effect)
        return self._placing(columns, effects)


class Placing:
    """Where learned numbers go. A field's first takes the place of its own column, and any others go at the end."""

    def __init__(self, layout: Layout, names: Sequence[str], kind: str, outputs: int) -> None:
        columns = list(layout)
        self._order = np.arange(len(layout))
        later: list[int] = []
        for count, name in enumerate(names):
            first = len(layout) + count * outputs
            position = position_of(name, layout)
            columns[position] = Column(name, kind)
            self._order[position] = first
            columns += [Column(name, kind)] * (outputs - 1)
            later += range(first + 1, first + outputs)
        self._order = np.append(self._order, later).astype(np.intp)
        self.layout = tuple(columns)

    def __call__(self, columns: Floats, learned: Sequence[Floats]) -> Floats:
        """`learned` has `[rows, outputs]` for each field."""
        return np.concatenate([columns, *learned], axis=1).take(self._order, axis=1)
