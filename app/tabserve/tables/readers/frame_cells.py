"""The cells of a data frame of any library that Narwhals knows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any
from zoneinfo import ZoneInfo

import narwhals as nw
import polars as pl

from tabserve.fields.times import find_zone
from tabserve.tables.parsing.cells import TypedCells


def frame_header(frame: Any) -> list[str]:
    # Narwhals refuses the repeated names that pandas allows.
    is_pandas = nw.dependencies.is_pandas_like_dataframe(frame)
    names = frame.columns if is_pandas else nw.from_native(frame, eager_only=True).columns
    return list(map(str, names))


def frame_cells(frame: Any, positions: Iterable[int]) -> list[TypedCells]:
    if isinstance(frame, pl.DataFrame):
        return [TypedCells.of(frame.to_series(position)) for position in positions]
    if nw.dependencies.is_pandas_like_dataframe(frame):
        frame = frame.set_axis(list(map(str, range(frame.shape[1]))), axis="columns")
    wrapped = nw.from_native(frame, eager_only=True)
    return [_cells(wrapped[:, position]) for position in positions]


def _cells(column: nw.Series[Any]) -> TypedCells:
    dtype, is_null = column.dtype, column.is_null()
    if dtype.is_float() or (dtype.is_integer() and not is_null.any()):
        return TypedCells.of(pl.Series(column.to_numpy(), nan_to_null=True))
    pairs = zip(column.to_list(), is_null.to_list(), strict=True)
    cells = [None if is_gap else cell for cell, is_gap in pairs]
    zone = dtype.time_zone if isinstance(dtype, nw.Datetime) else None
    if zone and isinstance(find_zone(zone), ZoneInfo):
        return TypedCells.of(pl.Series(cells, dtype=pl.Datetime("us", zone)))
    return TypedCells.of_objects(cells)
