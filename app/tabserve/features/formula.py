"""Fields that are computed from others, so that a request sends only the raw ones."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.figures import figure
from tabserve.features.base import Column, Context, Feature, Fields, Layout
from tabserve.fields.field import Field
from tabserve.fields.rows import Notice
from tabserve.formulas import Arithmetic, Formula


def arithmetic_in(settings: Mapping[str, Any]) -> Arithmetic:
    """Those of the feature, which had none before format 4."""
    return "decimal" if settings.get("arithmetic") == "decimal" else "binary"


class Derivation:
    """From inner values `[rows, inputs]` to each derived field's, `[rows, derived]`. They may be infinite."""

    def __init__(self, inputs: Sequence[Field], derived: Sequence[Field], arithmetic: Arithmetic = "decimal") -> None:
        self.formulas: dict[str, Formula] = {}
        for count, field in enumerate(derived):
            readable = [*inputs, *derived[:count]]
            self.formulas[field.name] = Formula.parse(field.formula or "", readable, arithmetic=arithmetic)
        self.read = {name for formula in self.formulas.values() for name in formula.names}
        self._operands = [(position, field) for position, field in enumerate(inputs) if field.name in self.read]

    def __call__(self, values: Floats) -> Floats:
        known = {field.name: field.without_special(values[:, position]) for position, field in self._operands}
        derived = np.empty((len(values), len(self.formulas)))
        for position, (name, formula) in enumerate(self.formulas.items()):
            derived[:, position] = known[name] = formula(known, len(values))
        return derived


class Formulas(Feature):
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        self._derived = [field for field in fields.values() if field.role == "derived"]
        self._derive = Derivation([fields[column.field] for column in layout], self._derived, arithmetic_in(settings))
        self.layout = (*layout, *map(Column.of, self._derived))
        self._usual_low, self._usual_high = np.array([field.range for field in self._derived]).T
        self._low, self._high = np.array([(field.min, field.max) for field in self._derived]).T

    def __call__(self, columns: Floats, context: Context) -> Floats:
        derived = self._derive(columns)
        is_usual = (derived >= self._usual_low) & (derived <= self._usual_high)
        if np.count_nonzero(is_usual) < is_usual.size:
            for position, field in enumerate(self._derived):
                unusual_rows = np.flatnonzero(~is_usual[:, position]).tolist()
                context.warnings += _warnings(field, derived[:, position], unusual_rows)
            derived = derived.clip(self._low, self._high)
        context.derived = derived
        return np.concatenate([columns, derived], axis=1)


def _warnings(field: Field, values: Floats, unusual_rows: list[int]) -> list[tuple[int, Notice]]:
    seen = " to ".join(map(figure, field.range or ()))
    outside = _notice(field, "out_of_range", f"is outside the training range, {seen}.")
    undefined = _notice(field, "missing", "cannot be worked out for this row, so the model filled it in.")
    return [(row, undefined if math.isnan(values[row]) else outside) for row in unusual_rows]


def _notice(field: Field, code: str, message: str) -> Notice:
    return {"field": field.name, "code": code, "message": f"'{field.name}' ({field.formula}) {message}"}
