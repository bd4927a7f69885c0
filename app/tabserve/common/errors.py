"""Errors whose message is written for the user."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

MAX_PROBLEMS = 1000
_ECHO_LENGTH = 80


class TabserveError(Exception):
    """Something the user can put right."""


class BundleError(TabserveError):
    """A stored version cannot be trusted."""


class NotFound(TabserveError):
    """No such model or version."""


class TooLarge(TabserveError):
    """Input past a stated limit."""


@dataclass(frozen=True, slots=True)
class Problem:
    """One thing wrong with an input. `loc` is the row (in a batch) and then the field."""

    type: str
    loc: tuple[str | int, ...]
    msg: str
    input: object = None

    def within(self, *outer: str | int) -> Problem:
        return Problem(self.type, (*outer, *self.loc), self.msg, self.input)

    def as_detail(self) -> dict[str, Any]:
        return {"type": self.type, "loc": self.loc, "msg": self.msg, "input": echo(self.input)}

    def __str__(self) -> str:
        rows = "".join(f"row {part}: " for part in self.loc if isinstance(part, int))
        return rows + self.msg


class InvalidInput(TabserveError, ValueError):
    """Every problem found in a row or batch, up to `MAX_PROBLEMS`."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems = list(problems[:MAX_PROBLEMS])
        if len(problems) > MAX_PROBLEMS:
            self.problems.append(Problem("too_many_errors", (), f"Only the first {MAX_PROBLEMS} errors are listed."))
        super().__init__(" ".join(map(str, self.problems)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problems,)


def echo(value: object) -> object:
    """A short form of a refused value that JSON can always carry."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if abs(value) < 2**63 else "a very large number"
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return shorten(str(value))


def shorten(text: str) -> str:
    return text[:] if len(text) <= _ECHO_LENGTH else text[:_ECHO_LENGTH] + "…"


def listing(items: Sequence[object], most: int = 20) -> str:
    shown = ", ".join(shorten(str(item)) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"
