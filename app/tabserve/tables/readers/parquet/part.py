"""One Parquet file, with what its writer kept outside its columns."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tabserve.tables.options import TableError
from tabserve.tables.readers.source import Source

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Part:
    def __init__(self, source: Source, *, is_in_folder: bool) -> None:
        self.name = source.name
        self._source = source
        self._unit = self._int96_unit()
        with self._open(self._unit) as file:
            stored = file.schema_arrow
            self.rows: int = file.metadata.num_rows
        self._ranges = _named_ranges(stored, self.rows)
        partition = _partition(self.name) if is_in_folder else {}
        self._constants = {name: value for name, value in partition.items() if name not in stored.names}
        added = [(name, pa.int64()) for name in self._ranges] + [(name, pa.string()) for name in self._constants]
        self.schema = pa.schema([*stored, *added], stored.metadata)

    def batches(self, rows: int) -> Iterator[pa.RecordBatch]:
        start = 0
        with self._open(self._unit) as file:
            for batch in file.iter_batches(rows, use_threads=False):
                yield self._completed(batch, start)
                start += len(batch)

    def _completed(self, batch: pa.RecordBatch, start: int) -> pa.RecordBatch:
        for name, whole in self._ranges.items():
            own = whole[start : start + len(batch)]
            batch = batch.append_column(name, pa.array(np.arange(own.start, own.stop, own.step)))
        for name, value in self._constants.items():
            batch = batch.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(batch)))
        return batch

    def _int96_unit(self) -> str:
        """Spark's and Hive's times reach the year 9999 and hold nanoseconds. Sixty-four bits can do only one."""
        with self._open("us") as coarse, self._open("ns") as fine:
            pairs = zip(coarse.schema_arrow, fine.schema_arrow, strict=True)
            names = [first.name for first, second in pairs if first.type != second.type]
            if not names:
                return "us"
            has_nanoseconds = is_far = False
            batches = (file.iter_batches(columns=names, use_threads=False) for file in (coarse, fine))
            for micro, nano in zip(*batches, strict=True):
                widened = micro.cast(nano.schema, safe=False)  # a far time wraps round, as it did in `nano`
                has_nanoseconds |= not widened.equals(nano)
                is_far |= not widened.cast(micro.schema, safe=False).equals(micro)
        if has_nanoseconds and is_far:
            raise TableError(
                f"'{self.name}' has both times with nanoseconds and times outside the years 1678 to 2261. "
                "Export them in microseconds."
            )
        return "ns" if has_nanoseconds else "us"

    @contextmanager
    def _open(self, unit: str) -> Iterator[pq.ParquetFile]:
        with self._source.open() as file, self._source.read_as("Parquet"):
            yield pq.ParquetFile(file, coerce_int96_timestamp_unit=unit, pre_buffer=False)


def _named_ranges(schema: pa.Schema, rows: int) -> dict[str, range]:
    """pandas stores an index that counts evenly, as policy numbers may, as just its start and step."""
    described: dict[str, Any] = schema.pandas_metadata or {}
    ranges = {}
    for index in described.get("index_columns", []):
        if isinstance(index, dict) and index["name"] is not None:
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == rows and index["name"] not in schema.names:
                ranges[str(index["name"])] = numbers
    return ranges


def _partition(path: str) -> dict[str, str | None]:
    """The columns that a partitioned table keeps in its folders' names, as in year=2024/part-0.parquet."""
    columns: dict[str, str | None] = {}
    for folder in Path(path).parts[:-1]:
        if "=" in folder:
            name, _, value = unquote(folder).partition("=")
            columns[name] = None if value == _NULL_PARTITION else value
    return columns
