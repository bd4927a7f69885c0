"""Dates as people write them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import polars as pl
from dateutil import parser

from tabserve.tables.options import DateOrder

_TIME = r"(?:[T ,]+\d{1,2}:\d{2}(?::\d{2}(?:\.\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|[-+]\d{2}:?(?:\d{2})?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年년] ?(\d\d?)[-/.月월] ?(\d\d?)[日일.]?({_TIME})", re.IGNORECASE)
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?:\d{{4}}|\d\d){_TIME}", re.IGNORECASE)
_NAMED = re.compile(
    rf"(?:\d\d?[-/. ]*{_MONTH}[-/, ]*|{_MONTH}[- ]\d\d?[-/, ]+)(?:\d{{4}}|\d\d){_TIME}"
    rf"|{_MONTH}[- ]\d{{4}}|(?:19|20)\d\d-(?:0[1-9]|1[0-2])",
    re.IGNORECASE,
)
_DAY_AND_MONTH = r"^\s*([0-9]{1,2})([-/.])([0-9]{1,2})[-/.](?:[0-9]{4}|[0-9]{2})(?:[T ,]|$)"
COMPACT = r"(19|20)[0-9]{2}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])"
SERIAL = r"[1-6][0-9]{4}(\.[0-9]+)?"
"""Dates that look like numbers: 20240131, and a spreadsheet's count of days."""
_SERIAL_START = datetime(1899, 12, 30)


class _Centuries(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Two digits mean 1940 to 2039. dateutil's own window moves with the clock, and so would a model's inputs."""
        return year if year >= 100 or century_specified else year + (2000 if year < 40 else 1900)


_parse = partial(parser.parser(_Centuries()).parse, default=datetime(2000, 1, 1), ignoretz=True)


def looks_like_date(cell: str) -> bool:
    text = cell.strip()
    return len(text) < 60 and any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _NAMED))


def parse_date(cell: str, order: DateOrder | None) -> datetime | None:
    text = cell.strip()
    try:
        if match := _YEAR_FIRST.fullmatch(text):
            iso = f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}{match[4]}"
            try:
                return datetime.fromisoformat(iso).replace(tzinfo=None)
            except ValueError:
                return _parse(iso, yearfirst=True)
        if match := _YEAR_LAST.fullmatch(text):
            moment = _parse(text, dayfirst=order == "dmy")
            # dateutil swaps day and month when it must; a file has one order.
            return moment if moment.day == int(match[1] if order == "dmy" else match[3]) else None
        if re.fullmatch(COMPACT, text):
            return datetime.fromisoformat(text)
        if re.fullmatch(SERIAL, text):
            return _SERIAL_START + timedelta(seconds=round(float(text) * 86400))
        return _parse(text) if _NAMED.fullmatch(text) else None
    except (ValueError, OverflowError):
        return None


@dataclass
class OrderEvidence:
    """How many of a column's dates can only be day first, or only month first."""

    dmy: int = 0
    mdy: int = 0
    ambiguous: tuple[int, str] | None = None

    def add(self, cells: pl.Series, lines: list[int]) -> None:
        if not cells.str.contains(_DAY_AND_MONTH).any():
            return
        parts = cells.str.extract_groups(_DAY_AND_MONTH).struct.unnest()
        first, mark, second = parts["1"].cast(pl.Int32), parts["2"], parts["3"].cast(pl.Int32)
        day_first = ((first > 12) | (mark == ".")) & (second <= 12)
        self.dmy += int(day_first.sum())
        self.mdy += int(((second > 12) & (first <= 12)).sum())
        if self.ambiguous is None and len(both := (~day_first & (first != second) & (second <= 12)).arg_true()):
            self.ambiguous = lines[both[0]], cells[both[0]].strip()
