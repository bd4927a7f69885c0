"""One exact spelling for a cell of any type: what CSV shows, what a message cites, and a category's name."""

from __future__ import annotations

import uuid
from contextlib import suppress
from datetime import date, timedelta, timezone

import orjson
import polars as pl
from polars.datatypes import DataTypeClass

from tabserve.fields.times import DAY_SECONDS, EPOCH, duration_text, find_zone

_UUID_BYTES = 16
_MOST_YEARS = 200_000
_PER_DAY = {"ms": DAY_SECONDS * 10**3, "us": DAY_SECONDS * 10**6, "ns": DAY_SECONDS * 10**9}
_FIRST_DAY, _LAST_DAY = ((day - EPOCH.date()).days for day in (date.min, date.max))


def spelled(values: pl.Series) -> pl.Series:
    """Text of the same length, with null for null."""
    dtype = values.dtype
    if dtype == pl.String:
        return values
    if isinstance(dtype, pl.BaseExtension):
        return spelled(values.ext.storage())
    if isinstance(dtype, pl.Datetime | pl.Date):
        return _moments(values)
    if dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
        return _through_python(values)
    return values.cast(pl.String)


def _through_python(values: pl.Series) -> pl.Series:
    """A cell with a date or a duration that Python cannot hold shows the counts that are stored."""
    beyond = _rows_beyond_python(values)
    if beyond.is_empty():
        return pl.Series(values.name, map(_one, values.to_list()), pl.String)
    others = pl.int_range(len(values), eager=True).scatter(beyond, None)
    counts = values.gather(beyond).cast(_with_counts(values.dtype))
    return _through_python(values.gather(others)).scatter(beyond, spelled(counts))


def _rows_beyond_python(values: pl.Series) -> pl.Series:
    dtype = values.dtype
    none = pl.Series(dtype=pl.get_index_type())
    if isinstance(dtype, pl.Struct):
        return pl.concat([none, *map(_rows_beyond_python, values.struct.unnest())]).unique()
    if isinstance(dtype, pl.List | pl.Array):
        items = values.to_frame("item").with_row_index("row").explode("item")
        return items["row"].gather(_rows_beyond_python(items["item"])).unique()
    if not isinstance(dtype, pl.Date | pl.Datetime | pl.Duration):
        return none
    days = values.to_physical().cast(pl.Int64)
    if not isinstance(dtype, pl.Date):
        days //= _PER_DAY[dtype.time_unit]
    if isinstance(dtype, pl.Duration):
        return (days.abs() > timedelta.max.days).arg_true()
    margin = 1 if getattr(dtype, "time_zone", None) else 0
    return (~days.is_between(_FIRST_DAY + margin, _LAST_DAY - margin)).arg_true()


def _with_counts(dtype: pl.DataType | DataTypeClass) -> pl.DataType | DataTypeClass:
    """The same type, with whole numbers for its dates and durations."""
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _with_counts(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_with_counts(dtype.inner))
    return pl.Int64() if isinstance(dtype, pl.Date | pl.Datetime | pl.Duration) else dtype


def _moments(values: pl.Series) -> pl.Series:
    """ISO 8601, with the offset where there is a zone."""
    counts = values.to_physical()
    most_days = _MOST_YEARS * 365
    most = most_days * _PER_DAY[values.dtype.time_unit] if isinstance(values.dtype, pl.Datetime) else most_days
    is_beyond = (counts.cast(pl.Float64).abs() > float(most)).fill_null(False)
    if is_beyond.any():  # as some databases store "infinity", on which Polars would panic
        ordinary = pl.select(pl.when(~is_beyond).then(values)).to_series()
        return _moments(ordinary).fill_null(counts.cast(pl.String))

    zone_name = getattr(values.dtype, "time_zone", None)
    offset = ""
    if zone_name and isinstance(zone := find_zone(zone_name), timezone) and zone_name != "UTC":
        # Polars carries a zone such as +05:30, but cannot tell the time in it.
        clock = values.dt.epoch("us").cast(pl.Datetime("us"))
        values, offset = clock + zone.utcoffset(None), zone_name
    text = values.cast(pl.String)
    return text.str.replace(r"\.0+([-+]|$)", "$1") + offset


def _one(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, list | dict):
        return orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS).decode()
    return _plain(value)


def _plain(value: object) -> str:
    if isinstance(value, timedelta):
        return duration_text(value)
    if not isinstance(value, bytes):
        return str(value)
    with suppress(UnicodeError):
        if (text := value.decode()).isprintable():  # some writers do not mark their text as such
            return text
    return str(uuid.UUID(bytes=value)) if len(value) == _UUID_BYTES else value.hex()
