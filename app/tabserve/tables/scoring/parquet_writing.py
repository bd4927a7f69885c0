"""Writing a scored table as Parquet, with its own columns in the types that they came in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from tabserve.common.errors import TabserveError
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.readers.batch import Batch
from tabserve.tables.scoring.writing import distinct_names

_ROW_GROUP = 100_000


def parquet_rows(names: Sequence[str], batch: Batch, added: Sequence[TypedCells]) -> pa.Table:
    if batch.stored is None:
        own, metadata = _arrays(batch.columns), None
    else:
        own, metadata = batch.stored.columns, batch.stored.schema.metadata
    return pa.Table.from_arrays([*own, *_arrays(added)], names=distinct_names(names), metadata=metadata)


def write_parquet(out: IO[bytes], batches: Iterable[pa.Table], metadata: Mapping[str, str]) -> None:
    """`batches` has at least one, and all have the same columns. They are written as they come."""
    remaining = iter(batches)
    first = next(remaining)
    schema = first.schema.with_metadata({**(first.schema.metadata or {}), **metadata})
    try:
        with pq.ParquetWriter(out, schema, compression="zstd") as writer:
            for group in _row_groups(chain([first], remaining)):
                writer.write_table(pa.concat_tables(group))
    except pa.ArrowException as error:
        raise TabserveError(f"The scored table cannot be written as Parquet ({error}).") from None


def _arrays(columns: Sequence[TypedCells]) -> list[pa.Array]:
    return [cells.given.to_arrow() for cells in columns]


def _row_groups(batches: Iterable[pa.Table]) -> Iterator[list[pa.Table]]:
    group, rows = [], 0
    for batch in batches:
        group.append(batch)
        rows += len(batch)
        if rows >= _ROW_GROUP:
            yield group
            group, rows = [], 0
    if group:
        yield group
