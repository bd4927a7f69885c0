"""The cells of columns that Arrow holds."""

from __future__ import annotations

import os

import polars as pl
import pyarrow as pa

from tabserve.tables.parsing.cells import TypedCells

# Polars' own switch for zones such as +05:30, on which it would otherwise panic.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def arrow_cells(stored: pa.RecordBatch) -> list[TypedCells]:
    return [TypedCells.of(pl.Series(_for_polars(values))) for values in stored.columns]


def _for_polars(values: pa.Array) -> pa.Array:
    if values.type == pa.uuid():
        return pa.array([None if key is None else str(key) for key in values.to_pylist()], pa.string())
    if isinstance(values.type, pa.BaseExtensionType):
        return values.storage
    return values.cast(pa.string()) if pa.types.is_decimal256(values.type) else values
