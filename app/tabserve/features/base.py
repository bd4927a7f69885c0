"""What the serving half of every feature provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tabserve.common.arrays import Floats, Tensors
from tabserve.fields.field import Field
from tabserve.fields.rows import Notice, Texts

_SIGNS = {"increasing": 1, "decreasing": -1, None: 0}


@dataclass(frozen=True)
class Column:
    """One column on its way to the learners."""

    field: str
    """The name of the field that it speaks for."""
    kind: str = "value"
    """What it tells of that field: its value, or else the feature's word for it, such as "gap" or "season"."""
    levels: int = 0
    """The number of categories, or 0 for a number."""
    direction: int = 0
    """1 if the score must rise with it, and -1 if it must fall."""

    @classmethod
    def of(cls, source: Field) -> Column:
        # Two more than the known categories: one for any other, and one for a gap.
        # With a direction, ordered categories are read as a number: their position.
        levels = len(source.categories) + 2 if source.type == "category" and not source.monotone else 0
        return cls(source.name, levels=levels, direction=_SIGNS[source.monotone])


Layout = tuple[Column, ...]
Fields = Mapping[str, Field]


def position_of(name: str, layout: Layout) -> int:
    """That of the field's own column, which comes before any that is made from it."""
    return [column.field for column in layout].index(name)


@dataclass(slots=True)
class Context:
    """What travels beside the columns of one batch."""

    texts: Texts = field(default_factory=dict)
    warnings: list[tuple[int, Notice]] = field(default_factory=list)
    """Each with its row."""
    factors: dict[str, Floats] = field(default_factory=dict)
    """What multiplies each row's answer after the learners, by the name of the field that it comes from."""
    controls: Floats | None = None
    """Only where held-out rows are judged: their own, `[rows, controls]`, with NaN for the latest value."""
    derived: Floats | None = None
    """The derived fields' values, `[rows, derived]`, for reasons to show."""


class Feature(ABC):
    """One step from a row's fields to the columns that learners read."""

    cost = 0
    """As a learner's, where it is more than a few of NumPy's operations."""
    layout: Layout
    """Of the columns that it returns."""

    @abstractmethod
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        """`layout` is that of the columns that it is given."""

    @abstractmethod
    def __call__(self, columns: Floats, context: Context) -> Floats:
        """From `[rows, columns]` to the same in its own layout. It never writes to `columns`."""
