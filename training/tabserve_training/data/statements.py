"""What a rating table must be, whatever its rows say: the spec's statements, and any version that it starts from."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tabserve.fields.field import Field
from tabserve.store.plan import Plan
from tabserve.tariffs.book import Row
from tabserve.tariffs.inputs import MISSING

Names = tuple[str, ...]
"""Of a table's one or two inputs."""


@dataclass(frozen=True)
class StatedCell:
    rows: Mapping[str, Row]
    """By the input's name."""
    value: float
    place: str = ""
    """In the spec, for a message."""
    number: int = 0
    """Its position among the spec's fixed cells."""
    is_base: bool = False

    @property
    def label(self) -> str:
        return " with ".join(f"'{name}' {row.label}" for name, row in self.rows.items())


@dataclass(frozen=True)
class StatedTable:
    """It is never left out."""

    rows: Mapping[str, list[Row]] = field(default_factory=dict)
    """By the input's name: the bands, and the groups of levels, that are given."""
    is_complete: bool = False
    """Whether training adds no edge and merges no levels."""
    is_fitted: bool = True
    """False for a two-way table that holds only its fixed cells."""
    fixed: tuple[StatedCell, ...] = ()
    """Their values are as they are printed."""
    start: tuple[StatedCell, ...] = ()
    """The cells of the version that it starts from. Their values are logs of factors, log odds or amounts."""

    def rows_of(self, name: str) -> list[Row]:
        """All that cut this input."""
        cells = [cell.rows[name] for cell in (*self.fixed, *self.start)]
        return [*self.rows.get(name, ()), *dict.fromkeys(cells)]


@dataclass(frozen=True)
class Statements:
    tables: Mapping[Names, StatedTable] = field(default_factory=dict)
    bases: Mapping[str, Row] = field(default_factory=dict)
    """For each input with a fixed cell, a point in the row that its values are measured from."""
    left_out: frozenset[str] = frozenset()
    """Inputs that get no table."""
    dropped: frozenset[str] = frozenset()
    """Those whose own table the spec fixes at no effect. One that is in no two-way table is left out."""
    guesses_pairs: bool = True
    barred: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """For a field, the directions that its fixed cells or groups go against."""
    earlier_fields: Mapping[str, Field] = field(default_factory=dict)
    """Those of the version that it starts from, whose directions stand in for guesses."""
    max_change: float | None = None
    """The share by which a cell may differ from its start."""
    plan: Plan = ()

    def __bool__(self) -> bool:
        return bool(self.plan)

    @property
    def holds_cells(self) -> bool:
        """Whether any cell's value is fixed, or starts from an earlier one."""
        return any(table.fixed or table.start for table in self.tables.values())

    @property
    def with_stated_gaps(self) -> set[str]:
        """The fields whose gap has a fixed cell."""
        rows = [row for table in self.tables.values() for cell in table.fixed for row in cell.rows.values()]
        return {row.input.source.name for row in rows if row.words == (MISSING,)}

    def has_table(self, name: str) -> bool:
        return any(name in names for names in self.tables)

    def rows_of(self, name: str) -> Iterator[Row]:
        for names, table in self.tables.items():
            if name in names:
                yield from table.rows_of(name)

    def edges_of(self, name: str) -> list[float]:
        return sorted({edge for row in self.rows_of(name) for edge in (row.low, row.high) if math.isfinite(edge)})

    def level_sets(self, name: str) -> list[list[str]]:
        """The named levels of an input, parted wherever any table parts them."""
        rows_by_word: dict[str, list[int]] = {}
        for number, row in enumerate(self.rows_of(name)):
            for word in row.words:
                rows_by_word.setdefault(word, []).append(number)
        sets: dict[tuple[int, ...], list[str]] = {}
        for word, numbers in rows_by_word.items():
            sets.setdefault(tuple(numbers), []).append(word)
        return list(sets.values())
