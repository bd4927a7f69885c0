"""Where in a spec each key stands, for messages."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import tomlkit

from tabserve_training.spec.spec import SPEC_FILE

Keys = tuple[str | int, ...]

_MARK = re.compile("\0([0-9]+)\0")  # TOML cannot hold that character


class SpecLines:
    def __init__(self, text: str = "") -> None:
        self._text = text

    def line(self, *keys: str | int) -> int | None:
        """That of the key, or else of the nearest section around it that the text has."""
        around = (self._lines.get(keys[:depth]) for depth in range(len(keys), 0, -1))
        return next(filter(None, around), None)

    def place(self, *keys: str | int) -> str:
        line = self.line(*keys)
        return f"{SPEC_FILE}, line {line}" if line else ".".join(map(str, keys))

    @cached_property
    def _lines(self) -> dict[Keys, int]:
        """No parser gives positions, so each value is marked, and found again in the text that tomlkit writes back."""
        document = tomlkit.parse(self._text)
        values = list(_values(document, ()))
        for number, (_, value) in enumerate(values):
            value.trivia.indent += f"\0{number}\0"
        lines: dict[Keys, int] = {}
        for line, text in enumerate(tomlkit.dumps(document).split("\n"), 1):
            for number in _MARK.findall(text):
                keys = values[int(number)][0]
                for depth in range(len(keys)):
                    lines.setdefault(keys[: depth + 1], line)
        return lines


def _values(part: Any, keys: Keys) -> Iterator[tuple[Keys, Any]]:
    if isinstance(part, dict):
        item_of = getattr(part, "item", part.get)  # looking a key up would unwrap true and false
        for key in part:
            yield from _values(item_of(key), (*keys, key))
    elif isinstance(part, list) and part and all(isinstance(inner, dict) for inner in part):
        for position, inner in enumerate(part):
            yield from _values(inner, (*keys, position))
    elif hasattr(part, "trivia"):
        yield keys, part
