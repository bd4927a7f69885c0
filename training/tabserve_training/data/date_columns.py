"""Whether a column holds dates, and in which zone and century."""

from __future__ import annotations

import re
from datetime import date, timezone

import numpy as np
import polars as pl

from tabserve.common.names import snake_case
from tabserve.fields.times import find_zone
from tabserve.tables.parsing.dates import DOTTED_MONTH, FIRST_YEAR, looks_like_date, short_year
from tabserve_training.data.columns import Column

_DATE_NAME = re.compile(r"(^|_)(date|datum|dob)(_|$)|日期|日付|날짜")
_AS_OF_A_DATE = re.compile(r"_(to|at|on|by|since|as_of)_(\w+_)?date$")  # paid_to_date is an amount
_TIME_NAME = re.compile(r"(^|_)(time|timestamp|datetime|ts|epoch|unix|created|updated)(_|$)|_(at|on)$|时间|時刻")
_BIRTH_NAME = re.compile(r"birth|(^|_)(dob|born)(_|$)|geburt|naissance|nacimiento|出生|生年|생년")
_COMPACT = r"(19|20)[0-9]{2}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])|99991231"
_SHEET_DAYS = r"[1-6][0-9]{4}(\.[0-9]+)?"
_UNIX = r"([6-9][0-9]{8}|[12][0-9]{9})([0-9]{3}|\.[0-9]+)?"  # 1989 to 2065, in seconds or milliseconds
_SAMPLED_CELLS = 200
_CLEAR_GAP_YEARS = 10


def holds_dates(column: Column) -> bool:
    """Numbers count as dates only in a column that is named as one, unless they spell a day, as 20240131 does."""
    if column.days_since or column.holds_months:
        return True
    name = snake_case(column.name)
    forms = [_COMPACT]
    if named_as_a_date(column):
        forms += [_SHEET_DAYS, _UNIX]
    elif _TIME_NAME.search(name):
        forms.append(_UNIX)
    filled = np.flatnonzero(~column.gaps)
    sample = column.take(filled[:: len(filled) // _SAMPLED_CELLS + 1]).text

    def all_are(pattern: str) -> bool:
        return _all_match(sample, pattern) and _all_match(column.filled_texts, pattern)

    if all_are("|".join(forms)):
        return True
    if all_are(DOTTED_MONTH.pattern):
        return bool(column.filled_texts.str.contains(r"^\s*0").any() or _DATE_NAME.search(name))
    if sum(map(looks_like_date, sample)) <= 0.8 * len(sample):
        return False
    return bool(np.isfinite(column.days).sum() > len(filled) / 2)


def named_as_a_date(column: Column) -> bool:
    name = snake_case(column.name)
    return bool(_DATE_NAME.search(name)) and not _AS_OF_A_DATE.search(name)


def holds_dates_as_numbers(column: Column) -> bool:
    return bool(column.days_since) or _all_match(column.filled_texts, r"[0-9]{3,}(\.[0-9]+)?")


def shared_zone(column: Column) -> str | None:
    """The zone of a typed column, or the one offset of all the times that state one."""
    for part in column.cells.parts:
        if isinstance(part.dtype, pl.Datetime) and part.dtype.time_zone and find_zone(part.dtype.time_zone):
            return part.dtype.time_zone
    offsets = {moment.utcoffset() for moment in column.moments if moment is not None} - {None}
    if len(offsets) != 1 or (offset := offsets.pop()) is None:
        return None
    name = timezone(offset).tzname(None).removeprefix("UTC") or "UTC"
    return name if find_zone(name) else None


def first_year(column: Column) -> int | None:
    """Where the hundred years of two-digit dates should begin, if the usual ones would split the column's own."""
    years = sorted({year for year in map(short_year, column.distinct[0]) if year is not None})
    if not years:
        return None
    is_birth = bool(_BIRTH_NAME.search(snake_case(column.name)))
    this_year = date.today().year
    # Around the century's circle, the dates run from the end of the widest gap to its start.
    gaps = np.diff([*years, years[0] + 100])
    widest = int(gaps.argmax())
    gap = int(gaps[widest])
    if gap < _CLEAR_GAP_YEARS:
        return this_year - 99 if is_birth else None
    span = 100 - gap
    latest = this_year if is_birth else 2049 + span // 2
    last = latest - (latest - years[widest]) % 100
    if last - span >= FIRST_YEAR and last < FIRST_YEAR + 100:
        return None
    is_split = last - span < FIRST_YEAR <= last or last - span < FIRST_YEAR + 100 <= last
    if not (is_split or is_birth):
        return None
    return last - span - gap // 2


def _all_match(cells: pl.Series, pattern: str) -> bool:
    return bool(cells.str.contains(rf"^\s*({pattern})(\.0)?\s*$").all())
