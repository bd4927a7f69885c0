"""What the format of a SAS, SPSS or Stata column says its numbers count: days, moments or lengths of time."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date
from functools import partial

import polars as pl

from tabserve.fields.times import DAY_SECONDS, EPOCH
from tabserve.tables.readers.signatures import Format

Meaning = Callable[[pl.Series], pl.Series]

_SINCE_1960, _SINCE_1582 = ((start - EPOCH.date()).days for start in (date(1960, 1, 1), date(1582, 10, 14)))
_FARTHEST_DAY = 10**7
_LONGEST_DURATION = 3650 * DAY_SECONDS  # a longer one is a moment, of which the format shows only the clock


def _dates(counts: pl.Series, start: int, per_day: int = 1) -> pl.Series:
    return (counts // per_day + start).clip(-_FARTHEST_DAY, _FARTHEST_DAY).cast(pl.Int32).cast(pl.Date)


def _moments(counts: pl.Series, start: int, per_second: int = 1) -> pl.Series:
    return _microseconds(counts / per_second + start * DAY_SECONDS).cast(pl.Datetime("us"))


def _lengths(counts: pl.Series, per_second: int = 1) -> pl.Series:
    seconds = counts / per_second
    seconds = seconds % DAY_SECONDS if (seconds.abs() > _LONGEST_DURATION).any() else seconds
    return _microseconds(seconds).cast(pl.Duration("us"))


def _microseconds(seconds: pl.Series) -> pl.Series:
    """To the millisecond, since SPSS's large counts hold little more."""
    most = _FARTHEST_DAY * DAY_SECONDS
    return (seconds.clip(-most, most) * 1000).round().cast(pl.Int64) * 1000


def _periods(counts: pl.Series, per_year: int) -> pl.Series:
    """The first day of each of Stata's weeks, months, quarters or half-years since 1960."""
    whole = pl.lit(counts).clip(-1900 * per_year, 8000 * per_year).floor().cast(pl.Int64)
    year, part = 1960 + whole // per_year, whole % per_year
    first = (
        pl.date(year, 1, 1) + pl.duration(days=7 * part)
        if per_year == 52
        else pl.date(year, 1 + part * (12 // per_year), 1)
    )
    return pl.select(first).to_series()


_SAS_WIDTH = r"\d*\.?\d*"
_SAS: dict[str, Meaning] = {
    rf"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|[BE]8601(D[NTXZ]|LX)|IS8601D[NTZ]|NLDATM[A-Z]*"
    rf"|[A-Z]{{3}}DFDT){_SAS_WIDTH}": partial(_moments, start=_SINCE_1960),
    rf"(DATE|DAY|DOWNAME|JULDAY|JULIAN|MINGUO|NENGO|MONNAME|MONTH|MONYY|YYMON|YEAR|QTRR?|WEEK(DATE|DATX|DAY|[UVW])"
    rf"|WORDDAT[EX]|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|YYWEEK[UVW]|([BE]|IS)8601DA|NLDATE[A-Z]*"
    rf"|[A-Z]{{3}}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)){_SAS_WIDTH}": partial(_dates, start=_SINCE_1960),
    rf"(TIME|HHMM|TOD|TIMEAMPM|([BE]|IS)8601TM){_SAS_WIDTH}": _lengths,
}
_MEANINGS: dict[Format, dict[str, Meaning]] = {
    "SAS": _SAS,
    "SAS transport": _SAS,
    "SPSS": {
        r"(DATETIME|YMDHMS)[\d.]*": partial(_moments, start=_SINCE_1582),
        r"([AEJS]?DATE|QYR|MOYR|WKYR)[\d.]*": partial(_dates, start=_SINCE_1582, per_day=DAY_SECONDS),
        r"D?TIME[\d.]*": _lengths,
    },
    "Stata": {
        r"%-?t[cC](HH|Hh|hH|hh|MM|mm|SS|ss|\.s+|[aApP]\.?[mM]\.?|[:._ ])+": partial(_lengths, per_second=1000),
        r"%-?t[cC].*": partial(_moments, start=_SINCE_1960, per_second=1000),
        r"%-?t?d.*": partial(_dates, start=_SINCE_1960),
        **{
            f"%-?t{unit}.*": partial(_periods, per_year=count)
            for unit, count in {"w": 52, "m": 12, "q": 4, "h": 2}.items()
        },
    },
}


def meaning_of(kind: Format, column_format: str | None) -> Meaning | None:
    """None for a format that leaves a number a number."""
    written = (column_format or "") if kind == "Stata" else (column_format or "").upper()
    return next((meaning for pattern, meaning in _MEANINGS[kind].items() if re.fullmatch(pattern, written)), None)
