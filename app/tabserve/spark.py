"""Scoring a Spark frame. It needs the extra `spark`, and tabserve installed on the executors."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import DoubleType, StringType, StructField, StructType

from tabserve.fields.headers import match_header
from tabserve.library import load
from tabserve.model.model import Model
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
) -> DataFrame:
    """The frame with the scored columns added. A bad row gets its `error` filled while the rest are scored.

    The version is read now, on the driver, and broadcast: executors need no models folder, and a promotion while
    the job runs changes nothing.
    """
    stored = load(name, version, models)
    header = frame.columns
    used = sorted(set(match_header(stored.fields, header).values()))
    used_names = [header[position] for position in used]
    names = added_names(stored, header, explain=explain, prefix=prefix)
    added = dict(zip(names, stored.table_columns(explain=explain).values(), strict=True))
    shared = frame.sparkSession.sparkContext.broadcast(replace(stored.bundle, report=b""))

    def score_batches(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        model = Model(shared.value.manifest, shared.value.tensors)
        for batch in batches:
            inputs = pa.Table.from_batches([batch.select(used)]).rename_columns(used_names)
            scored = score_frame(model, inputs, explain=explain, prefix=prefix)
            for column, kind in added.items():
                batch = batch.append_column(column, scored[column].cast(_ARROW_TYPES[kind]).combine_chunks())
            yield batch

    # Spark looks each column up by name here, which fails on one that holds a dot or is repeated.
    numbered = frame.toDF(*(f"given_{position}" for position in range(len(header))))
    added_fields = [StructField(column, _SPARK_TYPES[kind]) for column, kind in added.items()]
    result = numbered.mapInArrow(score_batches, StructType([*numbered.schema, *added_fields]))
    return result.toDF(*header, *added)
