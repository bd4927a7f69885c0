"""Why a model gave each row its answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tabserve.common.arrays import Floats
from tabserve.families.base import Family, Focus
from tabserve.families.shape import Columns
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.model.shapley import shapley


def _effect_column(field: Field) -> str:
    return f"effect_{field.name}"


@dataclass(frozen=True, slots=True)
class Reasons:
    inputs: Sequence[Field]
    values: Floats
    """`[rows, inputs]`."""
    focus: list[Focus]
    starts: Floats
    """`[rows]`: what is explained, for the typical row."""
    effects: Floats
    """`[rows, inputs]`. A row's add up to the way from its start to its answer."""

    def answer(self, row: int) -> dict[str, Any]:
        """The keys that reasons add to a row's answer."""
        focus = self.focus[row]
        reasons = [self._reason(row, position) for position in range(len(self.inputs))]

        def rank(reason: dict[str, Any]) -> tuple[bool, float]:
            supports = reason["effect"] * focus.toward > 0
            return not supports, -abs(reason["effect"])

        return {"explains": focus.column, "baseline": float(self.starts[row]), "reasons": sorted(reasons, key=rank)}

    def columns(self) -> Columns:
        """The columns that reasons add to a table."""
        return dict(zip(map(_effect_column, self.inputs), self.effects.T, strict=True))

    def _reason(self, row: int, position: int) -> dict[str, Any]:
        field = self.inputs[position]
        value = field.show(self.values[row, position])
        return {"field": field.name, "value": value, "effect": float(self.effects[row, position])}


class Explainer:
    def __init__(self, family: Family, inputs: Sequence[Field], baseline: Floats) -> None:
        self._family = family
        self._inputs = inputs
        self._baseline = baseline
        self.column_types: dict[str, type] = dict.fromkeys(map(_effect_column, inputs), float)

    def explain(self, expected: Callable[[Floats], Floats], rows: Rows, columns: Columns) -> Reasons:
        """`expected` is the model as `Link.expected` sees it, from inner values."""
        focus = self._family.focus(columns)
        starts, effects = shapley(expected, rows.values, self._baseline, [each.output for each in focus])
        if rows.exposure is not None:
            starts *= rows.exposure
            effects *= rows.exposure[:, None]
        return Reasons(self._inputs, rows.values, focus, starts, effects)
