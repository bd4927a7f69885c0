"""SAS, SPSS and Stata files, with their dates, value labels and missing codes."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyreadstat

from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.signatures import Format
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.statistical_times import Meaning, meaning_of

_READERS: dict[Format, Any] = {
    "SAS": partial(pyreadstat.read_sas7bdat, user_missing=True),
    "SAS transport": pyreadstat.read_xport,
    "SPSS": partial(pyreadstat.read_sav, user_missing=True),
    "Stata": partial(pyreadstat.read_dta, user_missing=True),
}
_CATALOG_SUFFIX = ".sas7bcat"
_USUAL_CATALOG = "formats"


class StatisticalFile:
    """These formats cannot be read from the middle, so the cells are kept after the first reading."""

    def __init__(self, source: Source, kind: Format, encoding: str | None) -> None:
        self.notes: list[str] = []
        with source.read_as(f"a {kind} file"):
            columns, about = _read(source, kind, encoding)
            labels = about.variable_value_labels
            if kind == "SAS" and (catalog := _catalog(source)):
                labels = _catalog_labels(catalog, about, encoding)
                self.notes.append(f"Read the value labels in '{catalog.name}'.")
        self._columns, stored = [], {}
        for name in about.column_names:
            cells = columns.pop(name)
            is_single = about.readstat_variable_types[name] == "float"
            letters = about.missing_user_values.get(name, ())
            values = _without_missing(cells, letters, about.missing_ranges.get(name, ()))
            codes = _typed(values, is_single)
            meaning = meaning_of(kind, about.original_variable_types.get(name))
            if meaning and codes.given.dtype.is_numeric():
                self._columns.append(_as_times(codes.given, meaning))
                stored[name] = self._columns[-1].given.to_arrow()
                continue
            self._columns.append(_labelled(codes, values, labels.get(name, {})))
            stored[name] = (codes if values is cells else _as_stored(cells, letters, is_single)).given.to_arrow()
        self._stored = pa.RecordBatch.from_pydict(stored)
        self.schema = self._stored.schema
        self.rows = len(self._stored)

    def batches(self, line: int) -> Iterator[Batch]:
        yield Batch(line + np.arange(len(self._stored)), self._columns, stored=self._stored)


def _read(source: Source, kind: Format, encoding: str | None) -> tuple[dict[str, list[Any]], Any]:
    with source.open() as file:
        content = io.BytesIO(file.read())
    read: Callable[..., tuple[dict[str, list[Any]], Any]] = _READERS[kind]
    # The library knows only some formats of dates, and cuts a duration at 24 hours.
    return read(content, output_format="dict", encoding=encoding, disable_datetime_conversion=True)


def _catalog(source: Source) -> Path | None:
    """SAS keeps value labels in a file of their own, beside the table."""
    if not isinstance(source.content, Path):
        return None
    candidates = (source.content.with_name(stem + _CATALOG_SUFFIX) for stem in (source.content.stem, _USUAL_CATALOG))
    return next(filter(Path.is_file, candidates), None)


def _catalog_labels(catalog: Path, about: Any, encoding: str | None) -> dict[str, dict[Any, str]]:
    with Source.from_path(catalog).read_as("a SAS catalog"):
        _, formats = pyreadstat.read_sas7bcat(str(catalog), encoding=encoding, output_format="dict")
    labels = {_format_name(name): own for name, own in formats.value_labels.items()}
    return {column: labels.get(_format_name(name), {}) for column, name in about.variable_to_label.items()}


def _format_name(written: str) -> str:
    """A column may give a width after the name, as in REGION8., and no name ends in a digit."""
    return written.rstrip("0123456789.").upper()


def _without_missing(cells: list[Any], letters: Sequence[str], ranges: Sequence[Mapping[str, Any]]) -> list[Any]:
    """SAS and Stata mark a gap among numbers with a letter, and SPSS declares ranges of values to be gaps."""
    gaps = set(letters)
    for ends in ranges:
        gaps.update(cell for cell in set(cells) if cell is not None and ends["lo"] <= cell <= ends["hi"])
    return [None if cell in gaps else cell for cell in cells] if gaps else cells


def _typed(values: list[Any], is_single: bool) -> TypedCells:
    """Most of these formats store every number as a float, and the library widens Stata's single precision."""
    cells = TypedCells.of_objects(values).given
    if cells.dtype.is_float():
        is_whole = ((cells % 1 == 0) & (cells.abs() <= 2**53)).all()
        cells = cells.cast(pl.Int64 if is_whole else pl.Float32 if is_single else pl.Float64)
    return TypedCells.of(cells)


def _as_times(counts: pl.Series, meaning: Meaning) -> TypedCells:
    times = meaning(counts.cast(pl.Float64).fill_nan(None))
    return TypedCells((times,), counts=None if times.dtype == pl.Duration else counts)


def _as_stored(cells: list[Any], letters: Sequence[str], is_single: bool) -> TypedCells:
    """With the missing codes, a letter written as in .a."""
    numbers = _typed(_without_missing(cells, letters, ()), is_single)
    if not letters:
        return numbers
    marks = pl.Series([f".{cell}" if cell in letters else None for cell in cells], dtype=pl.String)
    return TypedCells((numbers.given, marks))


def _labelled(codes: TypedCells, values: list[Any], labels: Mapping[Any, str]) -> TypedCells:
    """Where every value has a label, the labels are the column. Otherwise they only annotate a quantity."""
    if not labels:
        return codes
    found = pl.Series(map(labels.get, values), dtype=pl.String)
    names = found.fill_null(codes.text)
    is_complete = bool((found.is_not_null().to_numpy() | codes.blanks).all())
    usual = TypedCells.of(names) if is_complete else codes
    return replace(usual, codes=codes.given, labels=names)
