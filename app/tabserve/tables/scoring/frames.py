"""Scoring data frames. Polars is imported only once there is one: dicts and lists need none of it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import narwhals as nw

from tabserve.model.predictor import Predictor
from tabserve.tables.options import ReadOptions
from tabserve.tables.scoring.names import added_names

if TYPE_CHECKING:
    import polars as pl

    from tabserve.tables.parsing.formats import Formats

_DTYPES = {float: nw.Float64(), str: nw.String()}


def is_frame(data: object) -> bool:
    return nw.dependencies.is_into_dataframe(data)


def score_frame(
    model: Predictor, frame: Any, options: ReadOptions, *, explain: bool, prefix: str, formats: Formats | None = None
) -> Any:
    """The frame with the scored columns added. Their types do not depend on what the rows hold."""
    from tabserve.tables.readers.frame_cells import frame_header
    from tabserve.tables.scoring.checking import check_frame

    names = added_names(model, frame_header(frame), explain=explain, prefix=prefix)
    predictions = model.score(check_frame(model.fields, frame, options, formats, model.validator), explain=explain)
    added = dict(zip(names, predictions.table().values(), strict=True))
    if nw.dependencies.is_pandas_like_dataframe(frame):
        return _with_pandas_columns(frame, added)

    wrapped = nw.from_native(frame, eager_only=True)
    columns = []
    for (name, cells), kind in zip(added.items(), model.table_columns(explain=explain).values(), strict=True):
        values = cells.tolist() if kind is str else cells
        column = nw.new_series(name, values, _DTYPES[kind], backend=wrapped.implementation)
        columns.append(column if kind is str else column.fill_nan(None))
    return wrapped.with_columns(columns).to_native()


def as_polars(frame: Any) -> pl.DataFrame:
    """The same cells, without the need for pyarrow. A column of mixed types becomes text."""
    import polars as pl

    from tabserve.tables.readers.frame_cells import frame_cells, frame_header
    from tabserve.tables.scoring.writing import distinct_names

    header = frame_header(frame)
    columns = [cells.given for cells in frame_cells(frame, range(len(header)))]
    return pl.DataFrame(dict(zip(distinct_names(header), columns, strict=True)))


def _with_pandas_columns(frame: Any, added: dict[str, Any]) -> Any:
    """Names and index labels may repeat in pandas, and it would guess the type of a column of text from its cells."""
    pandas = nw.Implementation.PANDAS.to_native_namespace()
    scored = frame.copy()
    for name, cells in added.items():
        scored[name] = pandas.Series(cells, index=frame.index, dtype=cells.dtype)
    return scored
