"""Parquet: one file, or a folder of parts."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from tabserve.common.errors import listing
from tabserve.tables.options import TableError
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.readers import parquet_trial
from tabserve.tables.readers.batch import Batch, batch_rows
from tabserve.tables.readers.source import Source

_EXPANSION = 4  # Parquet is compressed, and often a quarter of the same table as CSV
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

# Polars' own switch for zones such as +05:30, on which it would otherwise panic.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


def is_parquet(source: Source) -> bool:
    """A text file may begin with a column named PAR1, but holds no NUL."""
    if source.folder:
        return True
    with source.open() as file:
        start = file.read(1000)
    return start.startswith(b"PAR1") and b"\0" in start


class ParquetParts:
    def __init__(self, source: Source) -> None:
        if source.max_bytes is not None:
            _try_decoding(source, source.max_bytes)
        self._is_folder = source.folder is not None
        self._parts = source.parts()
        others = source.other_files()
        self.notes = [f"Files that are not named as Parquet are left out: {listing(others)}."] if others else []
        empty = [self._without_rows(part) for part in self._parts]
        for part, frame in zip(self._parts, empty, strict=True):
            if differing := sorted(set(frame.columns) ^ set(empty[0].columns)):
                first = self._parts[0].name
                raise TableError(f"The parts '{first}' and '{part.name}' differ in the columns {listing(differing)}.")
        with _reading(source):
            self.schema = pl.concat(empty, how="diagonal_relaxed").schema
        if not self.schema:
            raise TableError(f"'{source.name}' is empty.")

    def batches(self, line: int) -> Iterator[Batch]:
        for part in self._parts:
            with self._scan(part) as scan:
                for frame in scan.collect_batches(chunk_size=batch_rows(len(self.schema))):
                    yield Batch(line + np.arange(len(frame)), self._aligned(frame))
                    line += len(frame)

    def _aligned(self, frame: pl.DataFrame) -> list[TypedCells]:
        """Without their names, since Polars takes one such as * for a pattern."""
        own = {column.name: column.alias("") for column in frame.get_columns()}
        return [TypedCells.of(own[name].cast(dtype)) for name, dtype in self.schema.items()]

    def _without_rows(self, part: Source) -> pl.DataFrame:
        with self._scan(part) as scan:
            return pl.DataFrame(schema=scan.collect_schema())

    @contextmanager
    def _scan(self, part: Source) -> Iterator[pl.LazyFrame]:
        with part.open() as file, _reading(part):
            scan = pl.scan_parquet(file, low_memory=True)
            if self._is_folder:
                stored = scan.collect_schema()
                named = {name: value for name, value in _partition(part.name).items() if name not in stored}
                scan = scan.with_columns(pl.lit(value, pl.String).alias(name) for name, value in named.items())
            yield scan


def _partition(path: str) -> dict[str, str | None]:
    """The columns that a partitioned table keeps in its folders' names, as in year=2024/part-0.parquet."""
    columns: dict[str, str | None] = {}
    for folder in Path(path).parts[:-1]:
        if "=" in folder:
            name, _, value = unquote(folder).partition("=")
            columns[name] = None if value == _NULL_PARTITION else value
    return columns


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    with source.read_as("Parquet", pl.exceptions.PanicException):
        yield


def _try_decoding(source: Source, max_bytes: int) -> None:
    """What a file declares says little of what it decodes to, so an upload is first decoded where that can be ended."""
    source.check_expansion()
    with source.open() as file:
        content = file.read()
    command = [sys.executable, "-P", parquet_trial.__file__, str(max_bytes * _EXPANSION)]
    trial = subprocess.run(command, input=content, capture_output=True, check=False)
    if trial.returncode == parquet_trial.DAMAGED:
        raise TableError(f"'{source.name}' cannot be read as Parquet ({trial.stdout.decode(errors='replace')}).")
    if trial.returncode:
        raise source.too_large(_EXPANSION)
