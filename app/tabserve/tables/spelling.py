"""One exact spelling for a cell of any type: what CSV shows, what a message cites, and a category's name."""

from __future__ import annotations

import uuid
from contextlib import suppress
from datetime import timedelta, timezone

import orjson
import polars as pl

from tabserve.fields.times import DAY_SECONDS, duration_text, find_zone

_UUID_BYTES = 16
_MOST_YEARS = 200_000
_PER_DAY = {"ms": DAY_SECONDS * 10**3, "us": DAY_SECONDS * 10**6, "ns": DAY_SECONDS * 10**9}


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
        return pl.Series(values.name, map(_one, values.to_list()), pl.String)
    return values.cast(pl.String)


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
