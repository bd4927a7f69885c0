"""The parts of a Parquet table, read as one."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow as pa

from tabserve.common.errors import listing
from tabserve.tables.options import TableError
from tabserve.tables.readers.arrow_cells import arrow_cells
from tabserve.tables.readers.batch import Batch, batch_rows
from tabserve.tables.readers.parquet import trial
from tabserve.tables.readers.parquet.part import Part
from tabserve.tables.readers.source import Source

_EXPANSION = 4  # Parquet is compressed, and often a quarter of the same table as CSV


class ParquetParts:
    def __init__(self, source: Source) -> None:
        if source.max_bytes is not None:
            _try_decoding(source, source.max_bytes)
        self._source = source
        self._parts = [Part(part, is_in_folder=source.folder is not None) for part in source.parts()]
        self.rows = sum(part.rows for part in self._parts)
        others = source.other_files()
        self.notes = [f"Files that are not named as Parquet are left out: {listing(others)}."] if others else []
        self.schema = _shared_schema(self._parts)
        if not self.schema:
            raise TableError(f"'{source.name}' is empty.")

    def batches(self, line: int) -> Iterator[Batch]:
        for part in self._parts:
            for stored in part.batches(batch_rows(len(self.schema))):
                stored = self._aligned(stored, part)
                with self._source.read_as("Parquet", pl.exceptions.PanicException):
                    columns = arrow_cells(stored)
                yield Batch(line + np.arange(len(stored)), columns, stored=stored)
                line += len(stored)

    def _aligned(self, stored: pa.RecordBatch, part: Part) -> pa.RecordBatch:
        if stored.schema.names != self.schema.names:
            stored = stored.select(self.schema.names)
        columns = []
        for values, field in zip(stored.columns, self.schema, strict=True):
            column = _exactly_as(values, field.type)
            if column is None:
                raise TableError(
                    f"The column '{field.name}' is {values.type} in '{part.name}', and with the other parts it would "
                    f"be {field.type}, which changes its values. Write every part with one type."
                )
            columns.append(column)
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)


def _shared_schema(parts: Sequence[Part]) -> pa.Schema:
    first = parts[0]
    for part in parts:
        if differing := sorted(set(part.schema.names) ^ set(first.schema.names)):
            raise TableError(f"The parts '{first.name}' and '{part.name}' differ in the columns {listing(differing)}.")
    if all(part.schema.equals(first.schema) for part in parts):
        return first.schema.with_metadata(_pandas_types(first.schema))
    return pa.schema([_shared_field(name, parts) for name in first.schema.names])


def _shared_field(name: str, parts: Sequence[Part]) -> pa.Field:
    """Of the type that holds each part's, or else text."""
    schemas = [pa.schema([(name, part.schema.field(name).type)]) for part in parts]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(name)
    except pa.ArrowException:
        return pa.field(name, pa.large_string())


def _exactly_as(values: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """None if that type cannot hold the very same values."""
    if values.type == kind:
        return values
    with suppress(pa.ArrowException):
        converted = values.cast(kind)
        # Arrow refuses every loss but this one.
        may_be_rounded = pa.types.is_decimal(values.type) and pa.types.is_floating(kind)
        if not may_be_rounded or converted.cast(values.type).equals(values):
            return converted
    return None


def _pandas_types(schema: pa.Schema) -> dict[str, str]:
    """Without this note, pandas reads whole numbers with gaps back as floats, and so rounds long ids."""
    if not schema.pandas_metadata:
        return {}
    columns = [column for column in schema.pandas_metadata.get("columns", []) if column.get("name") in schema.names]
    return {"pandas": json.dumps({"index_columns": [], "column_indexes": [], "columns": columns})}


def _try_decoding(source: Source, max_bytes: int) -> None:
    """What a file declares says little of what it decodes to, so an upload is first decoded where that can be ended."""
    source.check_expansion()
    with source.open() as file:
        content = file.read()
    command = [sys.executable, "-P", trial.__file__, str(max_bytes * _EXPANSION)]
    result = subprocess.run(command, input=content, capture_output=True, check=False)
    if result.returncode == trial.DAMAGED:
        raise TableError(f"'{source.name}' cannot be read as Parquet ({result.stdout.decode(errors='replace')}).")
    if result.returncode:
        raise source.too_large(_EXPANSION)
