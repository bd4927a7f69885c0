"""What an analyst can ask for. Each change becomes lines of the spec."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import Field, FiniteFloat, StringConstraints

from tabserve.common.frozen import Frozen

Sentence = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000)]
Place = Annotated[int, Field(ge=0)]


class SetRole(Frozen):
    kind: Literal["role"]
    field: str
    role: Literal["input", "ignored", "protected"]
    type: Literal["number", "category", "date", "text"] | None = None
    """For a column that was never read. Without it, the type is inferred."""


class SetDirection(Frozen):
    kind: Literal["direction"]
    field: str
    direction: Literal["increasing", "decreasing", "free", "guess"]


class Reword(Frozen):
    """Empty texts bring the drafts back."""

    kind: Literal["reason"]
    field: str
    low: Sentence = ""
    high: Sentence = ""


class SetNote(Frozen):
    kind: Literal["note"]
    field: str
    note: Sentence


class Keep(Frozen):
    kind: Literal["keep"]
    field: str


class Release(Frozen):
    """Leaves a field's table to training again."""

    kind: Literal["release"]
    field: str


class SetBands(Frozen):
    kind: Literal["bands"]
    input: str
    edges: Annotated[list[FiniteFloat] | list[date | datetime], Field(max_length=200)]


class Merge(Frozen):
    """The levels share a cell, or else each gets its own."""

    kind: Literal["merge", "split"]
    input: str
    levels: tuple[str, ...] = ()
    cells: tuple[Place, ...] = ()


class FixCell(Frozen):
    """Without a value, the cell is fitted again."""

    kind: Literal["fix"]
    table: str
    cell: Place
    value: FiniteFloat | None


class SetPair(Frozen):
    kind: Literal["pair"]
    inputs: tuple[str, str]
    is_used: bool


@dataclass(frozen=True)
class Step:
    """The text of the spec after a change."""

    text: str
    words: str = ""
    remarks: tuple[str, ...] = ()
    """What it did to fixed cells, besides what was asked."""


FieldChange = SetRole | SetDirection | Reword | SetNote | Keep | Release
TableChange = SetBands | Merge | FixCell | SetPair
Change = Annotated[FieldChange | TableChange, Field(discriminator="kind")]
