"""What every file format is first turned into."""

from __future__ import annotations

from collections.abc import Callable, Generator
from dataclasses import dataclass, field

Record = tuple[int, list[str]]
"""A row's line number and its cells as text."""


@dataclass(frozen=True)
class Records:
    read: Callable[[], Generator[Record, None, None]]
    delimiter: str | None = None
    """None where the format stores numbers as numbers."""
    named: bool = False
    """Whether the format says that the first record is the header."""
    ragged: bool = False
    """Whether the format leaves out a row's trailing empty cells."""
    notes: list[str] = field(default_factory=list)
