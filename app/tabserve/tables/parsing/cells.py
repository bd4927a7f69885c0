"""A column's cells in their own types. Only those that are text are ever parsed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from tabserve.common.arrays import Indices, Mask
from tabserve.fields.field import FieldType
from tabserve.fields.units import FRACTION, shifted
from tabserve.tables.parsing.spelling import spelled

# A subclass stands before its base.
_DTYPES: dict[type, pl.DataType] = {
    str: pl.String(),
    bool: pl.Boolean(),
    int: pl.Int64(),
    float: pl.Float64(),
    datetime: pl.Datetime("us"),
    date: pl.Date(),
    time: pl.Time(),
    timedelta: pl.Duration("us"),
}
_STORED_AS_THEY_ARE = {str, float, date}
_REMARKS = ("signs", "causes", "codes", "labels", "counts")


@dataclass(frozen=True, slots=True)
class Signed:
    """A sheet's number, which its format shows as a percentage or in a currency."""

    number: float
    sign: str


@dataclass(frozen=True, slots=True)
class Valueless:
    """A sheet's cell whose value the file does not hold."""

    shown: str
    cause: str


@dataclass(frozen=True)
class TypedCells:
    parts: tuple[pl.Series, ...]
    """One series for each type in the column, all of its length. A cell is in one of them, and null in the rest."""
    signs: pl.Series | None = None
    """The sign of each `Signed` cell."""
    causes: pl.Series | None = None
    """The cause of each `Valueless` cell."""
    codes: pl.Series | None = None
    """In a column with value labels, what each cell stores."""
    labels: pl.Series | None = None
    """In such a column, each cell's label, or else its code."""
    counts: pl.Series | None = None
    """In a column that only its format makes dates, the numbers that it stores."""

    @classmethod
    def of(cls, values: pl.Series) -> TypedCells:
        return cls((values,))

    @classmethod
    def of_objects(cls, cells: Sequence[object]) -> TypedCells:
        """A column of a sheet or of a pandas frame, where each cell has a type of its own."""
        kinds = set(map(type, cells)) - {type(None)}
        if len(kinds) == 1 and kinds <= _STORED_AS_THEY_ARE:
            return cls.of(pl.Series(cells, dtype=_DTYPES[kinds.pop()]))

        def nulls() -> list[Any]:
            return [None] * len(cells)

        by_type: dict[type, list[Any]] = defaultdict(nulls)
        remarks: dict[str, list[str | None]] = defaultdict(nulls)
        for row, cell in enumerate(cells):
            if type(cell) in _STORED_AS_THEY_ARE:
                by_type[type(cell)][row] = cell
                continue
            if isinstance(cell, Signed):
                remarks["signs"][row], cell = cell.sign, cell.number
            elif isinstance(cell, Valueless):
                remarks["causes"][row], cell = cell.cause, cell.shown
            if cell is not None:
                kind, value = _storable(cell)
                by_type[kind][row] = value
        parts = [pl.Series(values, dtype=_DTYPES[kind]) for kind, values in by_type.items()]
        extras = {name: pl.Series(values, dtype=pl.String) for name, values in remarks.items()}
        return cls(tuple(parts) or (_nulls(pl.Null(), len(cells)),), **extras)

    @classmethod
    def joined(cls, pieces: Sequence[TypedCells]) -> TypedCells:
        def join(found: list[pl.Series | None]) -> pl.Series | None:
            dtype = next((series.dtype for series in found if series is not None), None)
            if dtype is None:
                return None
            filled = []
            for series, piece in zip(found, pieces, strict=True):
                filled.append(_nulls(dtype, len(piece)) if series is None else series)
            return pl.concat(filled)

        by_dtype = [piece._parts_by_dtype() for piece in pieces]
        dtypes = list(dict.fromkeys(chain.from_iterable(by_dtype)))
        dtypes = [dtype for dtype in dtypes if dtype != str(pl.Null())] or dtypes
        parts = []
        for dtype in dtypes:
            parts.append(join([own.get(dtype) for own in by_dtype]))
        remarks = {name: join([getattr(piece, name) for piece in pieces]) for name in _REMARKS}
        return cls(tuple(part for part in parts if part is not None), **remarks)

    def __len__(self) -> int:
        return len(self.parts[0])

    def take(self, rows: Indices | slice) -> TypedCells:
        return self._each(lambda series: series[rows])

    def read_as(self, kind: FieldType) -> TypedCells:
        """A column with value labels gives those to a category, and its codes to any other kind of field."""
        chosen = self.labels if kind == "category" else self.codes
        if self.counts is not None and kind in ("number", "integer"):
            chosen = self.counts
        return self if chosen is None else replace(self, parts=(chosen,))

    def emptied(self, rows: Mask) -> TypedCells:
        kept = pl.Series(np.arange(len(self))).set(pl.Series(rows), None)
        return self._each(lambda series: series.gather(kept))

    @cached_property
    def written(self) -> pl.Series | None:
        """The cells that are text, with null for the others; None in a column without text."""
        for part in self.parts:
            if isinstance(part.dtype, pl.String | pl.Categorical | pl.Enum | pl.Binary | pl.BaseExtension):
                return spelled(part)
        return None

    @cached_property
    def text(self) -> pl.Series:
        """Every cell as it would be written, with "" for an empty one."""
        spellings = [spelled(_without_nan(part)) for part in self.parts]
        text = _coalesced(spellings)
        if self.signs is not None and len(rows := (self.signs == FRACTION).arg_true()):
            percentages = [f"{shifted(float(number), 2):.15g}%" for number in text.gather(rows)]
            text = text.clone().scatter(rows, percentages)
        return text.fill_null("") if text.has_nulls() else text

    @property
    def null_count(self) -> int:
        """How many cells are in none of the parts."""
        return len(self) - sum(len(part) - part.null_count() for part in self.parts)

    @property
    def blanks(self) -> Mask:
        if self.written is not None:
            return (self.text.str.strip_chars() == "").to_numpy()
        blanks: Mask = np.logical_and.reduce([_without_nan(part).is_null().to_numpy() for part in self.parts])
        return blanks

    @property
    def given(self) -> pl.Series:
        """The column as one series: in its own type, or as text where it has several."""
        dtypes = {part.dtype.base_type() for part in self.parts}
        if len(self.parts) == 1 or dtypes in ({pl.Int64, pl.Float64}, {pl.Date, pl.Datetime}):
            return _coalesced(self.parts)
        return self.text

    def _parts_by_dtype(self) -> dict[str, pl.Series]:
        return {str(part.dtype): part for part in self.parts}

    def _each(self, change: Callable[[pl.Series], pl.Series]) -> TypedCells:
        remarks = {name: change(series) for name in _REMARKS if (series := getattr(self, name)) is not None}
        return TypedCells(tuple(map(change, self.parts)), **remarks)


def distinct_text(text: pl.Series) -> tuple[list[str], Indices]:
    found, codes = factorised(text)
    return found.to_list(), codes


def factorised(text: pl.Series) -> tuple[pl.Series, Indices]:
    """The different texts, with "" for null, and each row's position among them."""
    text = text.fill_null("") if text.has_nulls() else text
    found = text.unique(maintain_order=True)
    return found, text.cast(pl.Enum(found)).to_physical().to_numpy().astype(np.intp)


def _storable(cell: Any) -> tuple[type, object]:
    """The type under which a cell is kept. What a series cannot hold exactly is kept in its exact spelling."""
    if isinstance(cell, np.generic):
        cell = float(str(cell)) if isinstance(cell, np.floating) else cell.item()
    kind = type(cell)
    if kind not in _DTYPES:
        kind = next((known for known in _DTYPES if isinstance(cell, known)), object)
    is_huge = kind is int and not -(2**63) <= cell < 2**63
    has_zone = kind in (datetime, time) and cell.tzinfo is not None
    if kind is object or is_huge or has_zone:
        return str, str(cell)
    return kind, cell


def _without_nan(part: pl.Series) -> pl.Series:
    return part.fill_nan(None) if part.dtype.is_float() else part


def _nulls(dtype: pl.DataType, rows: int) -> pl.Series:
    return pl.Series(dtype=dtype).clear(rows)


def _coalesced(parts: Sequence[pl.Series]) -> pl.Series:
    return parts[0] if len(parts) == 1 else pl.select(pl.coalesce(parts)).to_series()
