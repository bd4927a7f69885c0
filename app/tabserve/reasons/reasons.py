"""The reasons of some rows, as an answer and a table show them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.base import Family, Focus
from tabserve.families.shape import Columns
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.reasons.adverse import MOST_REASONS

Reason = dict[str, Any]
"""`field`, `value` and `effect`, with more for a price or a decline."""

_ADVERSE_COLUMNS = {
    f"{prefix}_{rank + 1}": (rank, key)
    for rank in range(MOST_REASONS)
    for prefix, key in (("reason", "message"), ("reason_code", "code"))
}
"""Each with the place in a row's adverse reasons, and the key, that it holds."""


class Crossing(NamedTuple):
    """A two-way table, as a reason."""

    name: str
    sides: tuple[int, ...]
    """The positions of its fields."""


def column_types(family: Family, fields: Sequence[Field | Crossing]) -> dict[str, type]:
    """The name and type of each of `Reasons.columns`."""
    types: dict[str, type] = {f"effect_{field.name}": float for field in fields}
    if family.has_factors:
        types |= {f"factor_{field.name}": float for field in fields}
    if family.has_adverse_answers:
        types |= dict.fromkeys(_ADVERSE_COLUMNS, str)
    return types


def _adverse_columns(by_row: dict[int, list[Reason]], rows: int) -> Columns:
    columns: Columns = {}
    for name, (rank, key) in _ADVERSE_COLUMNS.items():
        columns[name] = np.full(rows, None)
        for row, reasons in by_row.items():
            if rank < len(reasons):
                columns[name][row] = reasons[rank][key]
    return columns


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "not given" if value is None else str(value)


@dataclass(frozen=True)
class Reasons:
    family: Family
    fields: Sequence[Field]
    rows: Rows
    """With a value for each of `fields`."""
    focus: list[Focus]
    compared_with: str
    starts: Floats
    """`[rows]`: what is explained, for those that the rows are compared with."""
    effects: Floats
    """`[rows, fields]`. A row's add up to the way from its start to its answer."""
    factors: Floats | None
    """The same as factors that multiply, under a log link."""
    adverse: Callable[[Sequence[int] | Indices], list[list[Reason]]]
    """The adverse reasons of the rows at these positions, whatever a binary model answered for them."""
    crossings: Sequence[Crossing] = ()
    """Their effects and factors follow those of the fields."""

    def answer(self, row: int) -> dict[str, Any]:
        """The keys that reasons add to a row's answer."""
        focus = self.focus[row]
        effects = self.effects[row].tolist()
        parts = zip(self.fields, self.rows.values[row].tolist(), effects, strict=False)
        reasons: list[Reason] = [
            {"field": field.name, "value": field.show(value), "effect": effect} for field, value, effect in parts
        ]
        for position in self.rows.texts:
            reasons[position]["value"] = self.rows.shown(self.fields[position], row, position)
        for crossing, effect in zip(self.crossings, effects[len(self.fields) :], strict=True):
            value = ", ".join(_as_text(reasons[side]["value"]) for side in crossing.sides)
            reasons.append({"field": crossing.name, "value": value, "effect": effect})
        if self.factors is not None:
            for reason, factor in zip(reasons, self.factors[row].tolist(), strict=True):
                reason["factor"] = factor
        reasons.sort(key=lambda reason: (reason["effect"] * focus.toward <= 0, -abs(reason["effect"])))
        answer = {
            "explains": focus.column,
            "compared_with": self.compared_with,
            "baseline": float(self.starts[row]),
            "reasons": reasons,
        }
        if focus.is_adverse:
            answer["adverse_reasons"] = self._of_declines[row]
        return answer

    def columns(self) -> Columns:
        """The columns that reasons add to a table."""
        cells = [*self.effects.T]
        if self.factors is not None:
            cells += [*self.factors.T]
        if self.family.has_adverse_answers:
            cells += _adverse_columns(self._of_declines, len(self.focus)).values()
        return dict(zip(column_types(self.family, [*self.fields, *self.crossings]), cells, strict=True))

    @cached_property
    def _of_declines(self) -> dict[int, list[Reason]]:
        declines = [row for row, focus in enumerate(self.focus) if focus.is_adverse]
        return dict(zip(declines, self.adverse(declines), strict=True))
