"""Finding a category by any of its spellings."""

from __future__ import annotations

from collections.abc import Sequence

from tabserve.common.names import category_key, tidy
from tabserve.fields.field import Field, Level


class CategoryIndex:
    """`male` finds `Male`. Where look-alikes such as `Aa` and `AA` are both categories, only the exact one does."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self._look_alikes: dict[str, dict[str, int]] = {}
        for position, level in enumerate(levels):
            for spelling in (level.label, level.code):
                self._look_alikes.setdefault(category_key(spelling), {})[tidy(spelling)] = position

    def find(self, text: str) -> int | None:
        look_alikes = self._look_alikes.get(category_key(text), {})
        positions = set(look_alikes.values())
        if len(positions) > 1:
            return look_alikes.get(tidy(text))
        return positions.pop() if positions else None


def two_meanings(field: Field) -> dict[str, list[str]]:
    """By the key of each text that is one level's code and another's label, the names of those levels."""
    names: dict[str, list[str]] = {}
    for level in field.categories if field.has_value_labels else ():
        for text in level.meanings:
            names.setdefault(category_key(text), []).append(level.label)
    return names
