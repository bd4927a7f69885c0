"""What the user said on the command line, which overrules inference and amends a spec."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tabserve.families.target import Task


@dataclass(frozen=True)
class Overrides:
    target: str | None = None
    task: Task | None = None
    ignore: Sequence[str] = ()
    protect: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    date: Sequence[str] = ()
    missing: Sequence[str] = ()
    """Values that mean a gap: VALUE in any column, or COLUMN=VALUE."""

    @property
    def columns(self) -> list[str]:
        return [*filter(None, [self.target]), *self.ignore, *self.protect, *self.category, *self.number, *self.date]
