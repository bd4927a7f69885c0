"""What a workbook gives, whatever its format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tabserve.common.arrays import Indices


class SheetEntry(NamedTuple):
    title: str
    place: str
    """Where the book finds it."""
    is_visible: bool


class Merge(NamedTuple):
    lines: range
    columns: range


@dataclass(frozen=True)
class Block:
    """Some whole rows of a sheet. Lines count from 1, and columns from 0."""

    lines: Indices
    """`[cells]`, as are `columns` and `codes`."""
    columns: Indices
    codes: Indices
    """Each cell's position among `values`."""
    values: Sequence[object]
    hidden_lines: Sequence[int]
    merges: Sequence[Merge]


class Book(Protocol):
    sheets: list[SheetEntry]

    def blocks(self, sheet: SheetEntry) -> Iterator[Block]:
        """At least one, in order."""
