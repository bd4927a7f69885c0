"""What a table can be rated on, in the words of the fields."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from tabserve.common.arrays import Tensors
from tabserve.common.figures import plain
from tabserve.common.names import tidy
from tabserve.features.base import Column, Layout
from tabserve.features.control import CONTROL
from tabserve.fields.field import OTHER, Field

MISSING = "(missing)"
SEPARATOR = "|"
"""Between the levels that share a cell."""
FLAG_WORDS = ("no", "yes")
CALENDAR_WORDS = {
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "clock": tuple(f"h{hour:02}" for hour in range(24)),
}
_SUFFIXES = {
    "value": "",
    "effect": "",
    CONTROL: "",
    "distance": ".days",
    "weekday": ".weekday",
    "month": ".month",
    "clock": ".hour",
}
_CONTROLS = re.compile(r"[\x00-\x1f\x7f\ufffe\uffff]")

Held = TypeVar("Held")
Mark = tuple[int, int]
"""A column, and the value that it holds."""


@dataclass(frozen=True)
class RatedInput:
    """A field, or a part of a date. It has bands or else `levels`, and either may have `codes`."""

    name: str
    source: Field
    kind: str
    """That of its column."""
    column: int
    levels: dict[str, float] = field(default_factory=dict)
    """What its column holds for each."""
    codes: dict[str, Mark] = field(default_factory=dict)
    """A gap, and the special codes among numbers."""

    @property
    def has_bands(self) -> bool:
        return not self.levels

    @property
    def is_date(self) -> bool:
        return self.source.type == "date" and self.kind == "value"

    @property
    def words(self) -> list[str]:
        return [*self.levels, *self.codes]

    def show(self, edge: float) -> str:
        return str(self.source.show(edge) if self.is_date else plain(edge))


def rated_inputs(fields: Sequence[Field], layout: Layout, tensors: Tensors) -> list[RatedInput]:
    """Those that a request can choose a row of, with only the levels that it can give."""
    inputs = []
    for rated in fitted_inputs(fields, layout):
        source, levels = rated.source, rated.levels
        if rated.kind == "effect":
            effects = tensors[effects_name(source)][:, 0].tolist()
            levels = dict(zip([*level_words(source), MISSING], effects, strict=True))
        if rated.kind != CONTROL:
            unreachable = {MISSING: not source.optional}
            inputs.append(
                replace(
                    rated,
                    levels=_without(unreachable | {OTHER: not source.open}, levels),
                    codes=_without(unreachable, rated.codes),
                )
            )
    return inputs


def fitted_inputs(fields: Sequence[Field], layout: Layout) -> list[RatedInput]:
    """As a fit sees them: with controls, with the gaps of required fields, and with many levels as their effect."""
    by_name = {each.name: each for each in fields}
    inputs = []
    for position, column in enumerate(layout):
        if column.kind not in _SUFFIXES:
            continue
        source = by_name[column.field]
        codes = {} if column.kind == CONTROL else _codes(source, layout)
        levels = {word: float(value) for value, word in enumerate(_words(source, column)) if word not in codes}
        inputs.append(RatedInput(source.name + _SUFFIXES[column.kind], source, column.kind, position, levels, codes))
    return inputs


def effects_name(source: Field) -> str:
    """That of the tensor which has an effect for each level of a category with many."""
    return f"effect.{source.name}.levels"


def special_words(source: Field) -> list[str]:
    return distinct_words(level.label for level in source.special)


def level_words(source: Field) -> list[str]:
    """For each of a category's inner values, the pooled one last: a name that can stand in a list of levels."""
    return [*distinct_words(level.label for level in source.categories), OTHER]


def distinct_words(labels: Iterable[str]) -> list[str]:
    words = dict.fromkeys((OTHER, MISSING))
    for label in labels:
        word = _CONTROLS.sub("?", tidy(label)).replace(SEPARATOR, "¦")
        while word in words:
            word += "*"
        words[word] = None
    return list(words)[2:]


def _words(source: Field, column: Column) -> Sequence[str]:
    """For each value of a column that has levels."""
    if column.kind == "effect":
        return ()
    if source.type == "category":
        return [*level_words(source), MISSING]
    return FLAG_WORDS if source.type == "flag" else CALENDAR_WORDS.get(column.kind, ())


def _without(unwanted: dict[str, bool], by_word: dict[str, Held]) -> dict[str, Held]:
    return {word: held for word, held in by_word.items() if not unwanted.get(word)}


def _codes(source: Field, layout: Layout) -> dict[str, Mark]:
    codes = {}
    for position, column in enumerate(layout):
        if column.field == source.name and column.kind == "gap":
            codes[MISSING] = position, 1
        if column.field == source.name and column.kind == "special":
            codes |= {word: (position, level) for level, word in enumerate(special_words(source), 1)}
    return codes
