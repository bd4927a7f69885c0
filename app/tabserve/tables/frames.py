"""Scoring pandas and Polars data frames."""

from __future__ import annotations

from typing import Any

from tabserve.fields.headers import match_header
from tabserve.model.model import Model
from tabserve.tables.scored import added_names


def is_frame(data: object) -> bool:
    return any(kind.__name__ == "DataFrame" for kind in type(data).__mro__)


def score_frame(model: Model, frame: Any, *, explain: bool, prefix: str) -> Any:
    header = [str(name) for name in frame.columns]
    positions = match_header(model.fields, header)
    names = added_names(model, header, explain=explain, prefix=prefix)
    is_pandas = hasattr(frame, "iloc")
    cells = _pandas_cells if is_pandas else _polars_cells
    columns = {name: cells(frame, position) for name, position in positions.items()}
    predictions = model.score(model.check.columns(columns, len(frame)), explain=explain)
    added = dict(zip(names, predictions.table().values(), strict=True))
    if is_pandas:
        return frame.assign(**added)
    import polars as pl

    return frame.with_columns(
        pl.Series(name, column.tolist(), dtype=pl.String)
        if column.dtype == object
        else pl.Series(name, column).fill_nan(None)
        for name, column in added.items()
    )


def _pandas_cells(frame: Any, position: int) -> list[object]:
    column = frame.iloc[:, position]
    return [None if gap else cell for cell, gap in zip(column.tolist(), column.isna().tolist(), strict=True)]


def _polars_cells(frame: Any, position: int) -> list[object]:
    column = frame.to_series(position)
    return list(column.fill_nan(None) if column.dtype.is_float() else column)
