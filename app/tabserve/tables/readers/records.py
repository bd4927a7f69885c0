"""Text files and sheets: rows of cells, among which the header has yet to be found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from tabserve.tables.parsing.numbers import Habit
from tabserve.tables.readers.batch import Batch


class Record(NamedTuple):
    """One row of a file, with its cells as text."""

    line: int
    cells: list[str]
    next_line: int

    @property
    def has_content(self) -> bool:
        return any(map(str.strip, self.cells))


class Grid(Protocol):
    habit: Habit
    notes: list[str]
    sheets: list[str]

    def head(self, first_line: int, rows: int) -> list[Record]:
        """The first rows that have content, from that line on."""

    def batches(self, first_line: int, header: Sequence[str]) -> Iterator[Batch]:
        """Every record from that line on, as wide as the header."""


def last_filled(cells: Sequence[str]) -> int:
    """The number of cells without the empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1].strip():
        count -= 1
    return count


def resized(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def width_fault(line: int, cells: Sequence[str], header: Sequence[str]) -> str | None:
    """Empty cells may be added or left out at the end of a row, where the header has no names either."""
    count = f"Line {line} has {len(cells)} cells where the table has {len(header)} columns"
    if last_filled(cells) > len(header):
        extras = ", ".join(cells[len(header) : last_filled(cells)])
        return f"{count}; the extra ones are: {extras}"
    return f"{count}." if len(cells) < last_filled(header) else None
