"""What a table can be rated on, in the words of the fields."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from tabserve.common.figures import plain
from tabserve.common.names import tidy
from tabserve.features.base import Column, Layout
from tabserve.features.control import CONTROL
from tabserve.fields.categories import CategoryIndex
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
_SUFFIXES = {"value": "", "effect": "", "distance": ".days", "weekday": ".weekday", "month": ".month", "clock": ".hour"}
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


def rated_inputs(fields: Sequence[Field], layout: Layout, *, for_fitting: bool = False) -> list[RatedInput]:
    """A fit also sees what no request can give: controls, and the gaps of a required field."""
    suffixes = _SUFFIXES | ({CONTROL: ""} if for_fitting else {})
    by_name = {each.name: each for each in fields}
    inputs = []
    for position, column in enumerate(layout):
        if column.kind not in suffixes:
            continue
        source = by_name[column.field]
        unreachable = {OTHER: not source.open, MISSING: not (source.optional or for_fitting)}
        codes = {} if column.kind == CONTROL else _codes(source, layout)
        levels = {word: float(value) for value, word in enumerate(_words(source, column)) if word not in codes}
        levels, codes = _without(unreachable, levels), _without(unreachable, codes)
        inputs.append(RatedInput(source.name + suffixes[column.kind], source, column.kind, position, levels, codes))
    return inputs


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
    return codes


def spellings(source: Field) -> tuple[dict[str, str], dict[str, str]]:
    """The word of a category for each of its spellings, and for each in lower case that no look-alike shares."""
    exact = {}
    for level, word in zip(source.categories, level_words(source), strict=False):
        for spelling in map(tidy, (level.label, level.code)):
            exact[spelling] = word
            if spelling.removeprefix("-").isdecimal():
                exact.setdefault(f"{spelling}.0", word)  # as a column of floats holds the code
    index = CategoryIndex(source.categories)
    exact = {spelling: word for spelling, word in exact.items() if index.find(spelling) is not None}
    sharing = Counter(lowered for lowered, _ in {(spelling.lower(), word) for spelling, word in exact.items()})
    return exact, {spelling.lower(): word for spelling, word in exact.items() if sharing[spelling.lower()] == 1}
