"""The rows that a model's spec describes, as a file to score."""

from __future__ import annotations

import io
from pathlib import Path

import polars as pl

from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve_training.data.columns import RawTable
from tabserve_training.data.filtering import filtered
from tabserve_training.project.sources import spec_table
from tabserve_training.spec.reading import load_spec
from tabserve_training.spec.spec import SPEC_FILE


def scoring_table(folder: Path, data: Path | None) -> tuple[Source, ReadOptions]:
    """`data`, or else the table of the spec in a model's folder, with the way to read it."""
    path = folder / SPEC_FILE
    if not path.exists():
        if data is None:
            raise TabserveError(f"There is no spec in {folder}, so name a table with --data.")
        return Source.from_path(data), ReadOptions()
    spec = load_spec(path)
    if spec.part and data is None:
        from tabserve_training.project.perils.opening import open_part  # it needs the training libraries

        return _in_memory(open_part(Store(folder.parent), spec, None).table(spec), spec.table)
    opened = spec_table(spec, folder, data, None)
    if spec.table.where and opened.is_own:
        return _in_memory(filtered(opened.load(), spec.table.where), opened.reading)
    return opened.source, opened.reading


def _in_memory(table: RawTable, reading: ReadOptions) -> tuple[Source, ReadOptions]:
    parquet = io.BytesIO()
    pl.DataFrame({column.name: column.cells.given for column in table.columns}).write_parquet(parquet)
    return Source(table.name, parquet.getvalue()), ReadOptions(decimal=reading.decimal, date_order=reading.date_order)
