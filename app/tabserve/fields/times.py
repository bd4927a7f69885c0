"""Moments, time zones and lengths of time."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

EPOCH = datetime(1970, 1, 1)
DAY_SECONDS = 86400
YEAR = 365.2425
"""In days."""

DayCount = Literal[1900, 1904, 1960, 1970]
DAY_ZERO: dict[DayCount, datetime] = {
    1900: datetime(1899, 12, 30),
    1904: datetime(1904, 1, 1),
    1960: datetime(1960, 1, 1),
    1970: EPOCH,
}
"""By the year from which days are counted: a spreadsheet's, an old Mac's, SAS's and Stata's, and R's."""

_MOST_DAYS = 100_000
_SHEET_DAYS = (10_000, 70_000)  # 1927 to 2091
_COMPACT_DATES = (1900_01_01, 2099_12_31)
_NEVER = 9999_12_31
_UNIX_SECONDS = (10**8, 10**10)  # 1973 to 2286
_OFFSET = re.compile(r"[-+]\d\d:\d\d")
_DURATION = re.compile(
    r"(?P<minus>-)?(?:(?P<days>\d{1,6}) days?,? )?"
    r"(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d{1,9})?))?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?",
    re.IGNORECASE,
)


def find_zone(name: str) -> tzinfo | None:
    """A zone by its offset, such as +05:30, or by its name, such as Europe/Oslo."""
    if name == "UTC":
        return UTC
    with suppress(ValueError, LookupError, OSError):
        return time.fromisoformat(f"00:00{name}").tzinfo if _OFFSET.fullmatch(name) else ZoneInfo(name)
    return None


def days_since_epoch(moment: datetime, zone: tzinfo | None) -> float:
    """To the second, by the clocks of `zone`. Where it or the moment's own is unknown, by the clock as it reads."""
    if zone is not None and moment.tzinfo is not None:
        with suppress(OverflowError):  # at the very end of the calendar
            moment = moment.astimezone(zone)
    elapsed = moment.replace(tzinfo=None) - EPOCH
    return elapsed.days + elapsed.seconds / DAY_SECONDS


def moment_from_number(number: float, days_since: DayCount | None = None) -> datetime | None:
    """A count of days, by default a sheet's; a date such as 20240131; or a Unix time. Their sizes tell them apart.

    SAS and Stata count their seconds and milliseconds from 1960 too, by a clock without a zone.
    """
    if abs(number) < _MOST_DAYS if days_since else _SHEET_DAYS[0] <= number < _SHEET_DAYS[1]:
        return DAY_ZERO[days_since or 1900] + timedelta(seconds=round(number * DAY_SECONDS))
    is_compact = _COMPACT_DATES[0] <= number <= _COMPACT_DATES[1] and number % 1 == 0
    if is_compact or number == _NEVER:
        with suppress(ValueError):
            return datetime.fromisoformat(str(int(number)))
    for per_second in (1, 1000):
        if _UNIX_SECONDS[0] <= number / per_second < _UNIX_SECONDS[1]:
            start = DAY_ZERO[1960] if days_since == 1960 else EPOCH.replace(tzinfo=UTC)
            return start + timedelta(seconds=number / per_second)
    return None


def parse_duration(text: str) -> float | None:
    """The seconds in 7:41:05, 16:30, 4:30 pm or 2 days 01:00:00. Two parts are hours and minutes."""
    match = _DURATION.fullmatch(text.strip())
    if match is None or (match["minus"] and match["days"]):  # programs differ on what that minus covers
        return None
    hours = int(match["hours"])
    if match["half"]:
        if hours > 12:
            return None
        hours = hours % 12 + (12 if match["half"] in "pP" else 0)
    hours += 24 * int(match["days"] or 0)
    seconds = float((match["seconds"] or "0").replace(",", "."))
    total = round(3600 * hours + 60 * int(match["minutes"]) + seconds, 6)
    return -total if match["minus"] else total


def duration_text(length: timedelta) -> str:
    minutes, rest = divmod(abs(length), timedelta(minutes=1))
    hours, minutes = divmod(minutes, 60)
    seconds = f"{rest.total_seconds():09.6f}".rstrip("0").removesuffix(".")
    minus = "-" if length < timedelta() else ""
    return f"{minus}{hours}:{minutes:02}:{seconds}"
