"""Dates as people write them."""

from __future__ import annotations

import re
from datetime import datetime
from functools import lru_cache

import polars as pl
from dateutil import parser

from tabserve.common.arrays import Mask
from tabserve.fields.times import DayCount, moment_from_number
from tabserve.tables.options import DateOrder
from tabserve.tables.parsing.cells import factorised

FIRST_YEAR = 1940
"""Two digits mean the hundred years from this one, unless a field says otherwise."""

_ZONE = r"Z|UTC|GMT|[-+]\d{2}:?(?:\d{2})?"
_TIME = rf"(?:[T ,:]+\d{{1,2}}:\d{{2}}(?::\d{{2}}(?:\.\d+)?)? ?(?:[ap]m)? ?(?:{_ZONE})?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年년] ?(\d\d?)[-/.月월] ?(\d\d?)[日일.]?({_TIME})", re.IGNORECASE)
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?P<year>\d{{4}}|\d\d)(?P<time>{_TIME})", re.IGNORECASE)
_NAMED = re.compile(
    rf"(?:\d\d?[-/. ]*{_MONTH}[-/, ]*|{_MONTH}[- ]\d\d?[-/, ]+)(?P<year>\d{{4}}|\d\d)(?P<time>{_TIME})", re.IGNORECASE
)
_NAMED_MONTH = re.compile(rf"(?P<month>{_MONTH})(?:[-/ ]?(?=\d{{4}})|-| ?')(?P<year>\d{{4}}|\d\d)", re.IGNORECASE)
_YEAR_AND_MONTH = re.compile(r"(?P<year>(?:19|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])")
_MONTH_AND_YEAR = re.compile(r"(?P<month>0?[1-9]|1[0-2])[-/](?P<year>(?:19|20)\d\d)")
DOTTED_MONTH = re.compile(r"(?P<month>0[1-9]|1[0-2])\.(?P<year>(?:19|20)[0-9]{2})")
"""A date such as 04.2002, which on its own could as well be a number."""
_MONTHS = (_NAMED_MONTH, _YEAR_AND_MONTH, _MONTH_AND_YEAR)
_SHORT_MONTHS = (
    re.compile(rf"(?P<month>{_MONTH})[ /]?(?P<year>\d\d)", re.IGNORECASE),
    re.compile(rf"(?P<year>\d\d?)[- ](?P<month>{_MONTH})", re.IGNORECASE),  # Excel saves Mar-05 as 5-Mar
)
_DAY_NUMBER = re.compile(r"-?[0-9]{1,5}(\.[0-9]+)?")
_GROUPED_DAYS = re.compile(r"(-?[0-9]{1,2})[.,' ]([0-9]{3})(?:[.,]0+)?")
_NUMBER = re.compile(r"[0-9]{5,13}(\.[0-9]+)?")
_DAY_AND_MONTH = r"^\s*([0-9]{1,2})([-/.])([0-9]{1,2})[-/.](?:[0-9]{4}|[0-9]{2})(?:[Tt,:\s]|$)"
_LONGEST_DATE = 60
_REMEMBERED_DATES = 2**15  # each batch of a file has much the same days, and a lifetime has about so many


def looks_like_date(cell: str) -> bool:
    text = _spaced(cell)
    patterns = (_YEAR_FIRST, _YEAR_LAST, _NAMED, *_MONTHS)
    return len(text) < _LONGEST_DATE and any(pattern.fullmatch(text) for pattern in patterns)


def day_number(cell: str) -> float | None:
    """Whatever the file's decimal mark, 21.923 is a day of this century, and no moment of the count's first month."""
    text = _spaced(cell)
    if match := _GROUPED_DAYS.fullmatch(text):
        return float(match[1] + match[2])
    return float(text) if _DAY_NUMBER.fullmatch(text) else None


def is_short_month(cell: str) -> bool:
    """Such as Mar 15 or 15-Mar, which on its own could as well be a day."""
    return any(pattern.fullmatch(_spaced(cell)) for pattern in _SHORT_MONTHS)


def is_month_with_short_year(cell: str) -> bool:
    """Those too, and such as Mar-15, which is a month unless its column says otherwise."""
    match = _NAMED_MONTH.fullmatch(_spaced(cell))
    return len(match["year"]) == 2 if match else is_short_month(cell)


def parse_date(
    cell: str, order: DateOrder, first_year: int = FIRST_YEAR, days_since: DayCount | None = None
) -> datetime | None:
    """With its zone, where it names one."""
    text = _spaced(cell)
    if days_since and (number := float(text) if _NUMBER.fullmatch(text) else day_number(text)) is not None:
        return moment_from_number(number, days_since)
    return _parsed(text, order, first_year) if len(text) < _LONGEST_DATE else None


@lru_cache(maxsize=_REMEMBERED_DATES)
def _parsed(text: str, order: DateOrder, first_year: int) -> datetime | None:
    try:
        if match := _YEAR_FIRST.fullmatch(text):
            return _year_first(match)
        if match := _YEAR_LAST.fullmatch(text):
            day, month = match.group(1, 3) if order == "dmy" else match.group(3, 1)
            year = _full_year(match["year"], first_year)
            return _at(f"{year}-{month:0>2}-{day:0>2}", match["time"])
        if match := _NAMED.fullmatch(text):
            day_and_month = text[: match.start("year")].rstrip("-/, ")
            year = _full_year(match["year"], first_year)
            named = parser.parse(f"{day_and_month} {year}", dayfirst=True)
            return _at(named.date().isoformat(), match["time"])
        if _NUMBER.fullmatch(text):
            return moment_from_number(float(text))
        return _first_of_month(text, first_year)
    except (ValueError, OverflowError):
        return None


def short_year(cell: str) -> int | None:
    """The year of a date that gives only its last two digits."""
    text = _spaced(cell)[:_LONGEST_DATE]
    for pattern in (_YEAR_LAST, _NAMED_MONTH, _NAMED, *_SHORT_MONTHS):
        if match := pattern.fullmatch(text):
            return int(match["year"]) if len(match["year"]) <= 2 else None
    return None


def readable_orders(written: pl.Series) -> tuple[Mask, Mask]:
    """Of the dates whose order matters, those that can be day first, and those that can be month first."""
    distinct, codes = factorised(written)
    parts = distinct.str.extract_groups(_DAY_AND_MONTH).struct.unnest()
    first, second = parts["1"].cast(pl.Int32), parts["3"].cast(pl.Int32)
    matters = (first != second).fill_null(False)
    day_first = matters & (second <= 12)
    month_first = matters & (first <= 12) & ((parts["2"] != ".") | (second > 12))
    return day_first.to_numpy()[codes], month_first.to_numpy()[codes]


def _spaced(cell: str) -> str:
    """Web pages and newer locales put no-break spaces in a date."""
    return " ".join(cell.split())


def _first_of_month(text: str, first_year: int) -> datetime | None:
    for pattern in (*_MONTHS, DOTTED_MONTH, *_SHORT_MONTHS):
        if match := pattern.fullmatch(text):
            month = match["month"]
            number = int(month) if month.isdigit() else parser.parserinfo().month(month.rstrip("."))
            return datetime(int(_full_year(match["year"], first_year)), number, 1) if number else None
    return None


def _year_first(match: re.Match[str]) -> datetime:
    year, month, day, time = match.groups()
    return _at(f"{year}-{month:0>2}-{day:0>2}", time)


def _at(day: str, time: str) -> datetime:
    """`day` is in ISO form; `time` is what followed it, if anything."""
    clock = time.lstrip("Tt ,:")
    try:
        return datetime.fromisoformat(f"{day} {clock}" if clock else day)
    except ValueError:
        moment = parser.parse(clock.upper(), default=datetime.fromisoformat(day))
        moment.utcoffset()  # raises for an offset such as +99:00, which dateutil lets through
        return moment


def _full_year(digits: str, first_year: int) -> str:
    if len(digits) == 4:
        return digits
    return f"{first_year + (int(digits) - first_year) % 100:04}"
