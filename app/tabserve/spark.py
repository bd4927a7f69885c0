"""Scoring a Spark frame. It needs the extra `spark`, and tabserve installed on the executors."""

from __future__ import annotations

import os
import pickle
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import DoubleType, StringType, StructField, StructType

from tabserve.fields.field import Field
from tabserve.fields.headers import match_header, warn_of_exposure
from tabserve.library import load
from tabserve.tables.options import DateOrder, Decimal, KeywordOptions
from tabserve.tables.parsing.formats import Formats
from tabserve.tables.parsing.numbers import FIRM_POINT
from tabserve.tables.scoring.checking import frame_formats
from tabserve.tables.scoring.frames import score_frame
from tabserve.tables.scoring.names import added_names

_SPARK_TYPES = {float: DoubleType(), str: StringType()}
_ARROW_TYPES = {float: pa.float64(), str: pa.string()}


def score(
    frame: DataFrame,
    name: str,
    version: int | None = None,
    *,
    models: str | os.PathLike[str] | None = None,
    explain: bool = False,
    prefix: str = "",
    decimal: Decimal | None = None,
    date_order: DateOrder | None = None,
) -> DataFrame:
    """The frame with the scored columns added. A bad row gets its `error` filled while the rest are scored.

    The version is read now, on the driver, and broadcast: executors need no models folder, and a promotion while
    the job runs changes nothing. Where numbers or dates are text, and no option says how they are written, the frame
    is also read through now, so that all its rows have a say.
    """
    stored = load(name, version, models)
    header = frame.columns
    warn_of_exposure(stored.fields, header)
    used = sorted(set(match_header(stored.fields, header).values()))
    used_names = [header[position] for position in used]
    names = added_names(stored, header, explain=explain, prefix=prefix)
    added = dict(zip(names, stored.table_columns(explain=explain).values(), strict=True))
    shared = frame.sparkSession.sparkContext.broadcast(stored)
    options = KeywordOptions(decimal=decimal, date_order=date_order)
    # Spark looks each column up by name, which fails on one that holds a dot or is repeated.
    numbered = frame.toDF(*(f"given_{position}" for position in range(len(header))))
    formats = _formats(stored.fields, numbered, header, options)

    def score_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = shared.value
        for batch in batches:
            inputs = pa.Table.from_batches([batch.select(used)]).rename_columns(used_names)
            scored = score_frame(model, inputs, options, explain=explain, prefix=prefix, formats=formats)
            for column, kind in added.items():
                batch = batch.append_column(column, scored[column].cast(_ARROW_TYPES[kind]).combine_chunks())
            yield batch

    added_fields = [StructField(column, _SPARK_TYPES[kind]) for column, kind in added.items()]
    result = numbered.mapInArrow(score_batches, StructType([*numbered.schema, *added_fields]))
    return result.toDF(*header, *added)


def _formats(fields: Sequence[Field], numbered: DataFrame, header: list[str], options: KeywordOptions) -> Formats:
    """By the votes of the whole frame, so that no answer depends on where a batch ends. A stream has no whole."""
    formats = Formats([], FIRM_POINT, options)
    positions = match_header(fields, header)
    stated = {"number": options.decimal, "integer": options.decimal, "date": options.date_order}
    unsettled = [field.name for field in fields if field.is_read and not stated.get(field.type, True)]
    types = [numbered.schema[positions[name]].dataType for name in unsettled if name in positions]
    if numbered.isStreaming or not any(isinstance(kind, StringType) for kind in types):
        return formats
    used = sorted(set(positions.values()))
    names = [header[position] for position in used]

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        counted = Formats([], FIRM_POINT, options)
        for batch in batches:
            counted.include(frame_formats(fields, pa.Table.from_batches([batch]).rename_columns(names), options))
        yield pa.record_batch({"votes": [pickle.dumps(counted)]})

    inputs = numbered.select([numbered.columns[position] for position in used])
    for row in inputs.mapInArrow(count, "votes binary").collect():
        formats.include(pickle.loads(row.votes))
    return formats
