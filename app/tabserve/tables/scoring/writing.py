"""Writing scored tables: as CSV that is safe to open in a spreadsheet, or as Parquet."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from queue import Full, Queue
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from tabserve.common.errors import TabserveError
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.parsing.spelling import spelled

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[-+]\s?\p{Sc}?[0-9.,:'\p{Zs}]*([eE][-+]?[0-9]+)?\s?[%\p{Sc}]?\s*$"
_ROW_GROUP = 100_000


def csv_header(names: Sequence[str]) -> bytes:
    return csv_rows([TypedCells.of(pl.Series([name], dtype=pl.String)) for name in names])


def csv_rows(columns: Sequence[TypedCells]) -> bytes:
    frame = pl.DataFrame({str(position): _csv_cells(cells) for position, cells in enumerate(columns)})
    text = pl.col(pl.String)
    out = io.BytesIO()
    frame.with_columns(pl.when(text != "").then(text)).write_csv(out, include_header=False)  # bare, not as ""
    return out.getvalue()


def write_parquet(out: IO[bytes], frames: Iterable[pl.DataFrame], metadata: Mapping[str, str]) -> None:
    """`frames` has at least one, and all have the same columns. They are written as they come."""
    remaining = iter(frames)
    first = next(remaining)
    queue: Queue[pl.DataFrame | None] = Queue(maxsize=1)

    def source(*_: object) -> Iterator[pl.DataFrame]:
        while (frame := queue.get()) is not None:
            yield frame

    def hand_over(frame: pl.DataFrame | None) -> None:
        while not writing.done():
            with suppress(Full):
                return queue.put(frame, timeout=0.1)
        return writing.result()

    # Polars pulls its frames and holds its thread until the end. The caller's must stay free to see a signal.
    stream = register_io_source(source, schema=first.schema)
    with ThreadPoolExecutor(1) as pool:
        writing: Future[None] = pool.submit(_sink, stream, out, metadata)
        try:
            for frame in chain([first], remaining):
                hand_over(frame)
        finally:
            hand_over(None)
    writing.result()


def _sink(stream: pl.LazyFrame, out: IO[bytes], metadata: Mapping[str, str]) -> None:
    try:
        stream.sink_parquet(out, metadata=dict(metadata), row_group_size=_ROW_GROUP)
    except pl.exceptions.PolarsError as error:
        raise TabserveError(f"The scored table cannot be written as Parquet ({error}).") from None


def distinct_names(header: Sequence[str]) -> list[str]:
    """Parquet and Polars allow each name once, so a repeat gets its position added."""
    names: dict[str, None] = {}
    for position, name in enumerate(header, 1):
        while name in names:
            name = f"{name}_{position}"
        names[name] = None
    return list(names)


def _csv_cells(cells: TypedCells) -> pl.Series:
    if len(cells.parts) > 1 or cells.signs is not None:
        return _without_formulas(cells.text)
    values = cells.parts[0]
    return values if values.dtype.is_numeric() else _without_formulas(spelled(values))


def _without_formulas(text: pl.Series) -> pl.Series:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    risky = text.str.contains(_FORMULA)
    if risky.any():
        risky &= ~text.str.contains(_SIGNED_NUMBER)
    return ("'" + text).zip_with(risky.fill_null(False), text) if risky.any() else text
