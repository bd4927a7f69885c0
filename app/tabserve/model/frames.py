"""Scoring pandas and Polars data frames."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tabserve.model.scored import Scorer

if TYPE_CHECKING:
    from tabserve.model.model import Model


def is_frame(data: object) -> bool:
    return any(kind.__name__ == "DataFrame" for kind in type(data).__mro__)


def score_frame(model: Model, frame: Any, *, explain: bool, prefix: str) -> Any:
    scorer = Scorer(model, [str(name) for name in frame.columns], explain=explain, prefix=prefix)
    is_pandas = hasattr(frame, "iloc")
    cells = _pandas_cells if is_pandas else _polars_cells
    columns = {name: cells(frame, position) for name, position in scorer.positions.items()}
    added = scorer.score(model.validator.check_columns(columns, len(frame)))
    if is_pandas:
        return frame.assign(**added)
    import polars as pl

    return frame.with_columns(
        pl.Series(name, column, dtype=pl.String) if isinstance(column, list) else pl.Series(name, column).fill_nan(None)
        for name, column in added.items()
    )


def _pandas_cells(frame: Any, position: int) -> list[object]:
    column = frame.iloc[:, position]
    return [None if gap else cell for cell, gap in zip(column.tolist(), column.isna().tolist(), strict=True)]


def _polars_cells(frame: Any, position: int) -> list[object]:
    column = frame.to_series(position)
    return list(column.fill_nan(None) if column.dtype.is_float() else column)
