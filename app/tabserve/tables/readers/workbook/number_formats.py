"""What a cell's number format says its number is: a date, a duration, a percentage, a price or a code."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import partial

from tabserve.fields.times import DAY_SECONDS
from tabserve.fields.units import FRACTION
from tabserve.tables.parsing.cells import Signed
from tabserve.tables.parsing.numbers import SIGN

Meaning = Callable[[float], object]

_EPOCH, _EPOCH_1904 = datetime(1899, 12, 30), datetime(1904, 1, 1)
_FALSE_LEAP_DAY = 60  # spreadsheets count a 29 February 1900

# ECMA-376 part 1, 18.8.30: formats that workbooks use by number, without defining them.
_EAST_ASIAN_DATES = (*range(27, 32), 34, 35, 36, *range(50, 59))
_THAI_DATES = (71, 72, 73, 74, 77, 81)
_BUILT_IN = {
    **dict.fromkeys((14, 15, 16, 17, 22, *_EAST_ASIAN_DATES, *_THAI_DATES), "yyyy-mm-dd"),
    **dict.fromkeys((18, 19, 20, 21, 45, 47, 32, 33, 75, 76, 78, 79, 80), "h:mm:ss"),
    46: "[h]:mm:ss",
    **dict.fromkeys((9, 10, 67, 68), "0%"),
}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?!(?:h+|m+|s+)\])[^\]]*\]|general|e[-+]', re.IGNORECASE)
_LOCALE = re.compile(r"\[\$([^\]-]*)[^\]]*\]")


def typed_number(number: float, meaning: Meaning | None) -> object:
    number = int(number) if number.is_integer() and abs(number) <= 2**53 else number
    return meaning(number) if meaning else number


def meaning_of(number: int, defined: dict[int, str], *, is_1904: bool) -> Meaning | None:
    """None for a format that leaves a number a number."""
    epoch = _EPOCH_1904 if is_1904 else _EPOCH
    code = defined.get(number) or _BUILT_IN.get(number, "")
    symbols = _LITERAL.sub("", code).partition(";")[0].lower()
    if "%" in symbols:
        return partial(Signed, sign=FRACTION)
    is_month_or_era = re.search("[meg]", symbols) and not re.search(r"[hs0#\[]", symbols)
    if re.search("[dy]", symbols) or is_month_or_era:
        return partial(_moment, epoch=epoch)
    if re.search(r"[hs]|\[m", symbols):
        return partial(_clock, epoch=None if "[" in symbols else epoch)
    if len(code) > 1 and set(code) == {"0"}:
        return partial(_padded, digits=len(code))
    shown = _LOCALE.sub(r"\1", code.partition(";")[0]).replace("\\", "")
    sign = re.search(SIGN, re.sub(r"_.", "", shown))
    # A quoted percent sign is mere decoration: the cell holds 30 and shows 30%.
    return partial(Signed, sign=sign[0].rstrip(".")) if sign and sign[0] != "%" else None


def _moment(days: float, epoch: datetime) -> object:
    with suppress(OverflowError, ValueError):
        elapsed = timedelta(milliseconds=round(days * DAY_SECONDS * 1000))
        if days >= 0 and not elapsed.days:
            return (epoch + elapsed).time()
        if epoch == _EPOCH and 0 < days < _FALSE_LEAP_DAY:
            elapsed += timedelta(days=1)
        moment = epoch + elapsed
        return moment.date() if moment.time() == time() else moment
    return days


def _clock(days: float, epoch: datetime | None) -> object:
    """A time of day can be the shown part of a whole date."""
    if epoch is not None and days > 366:
        return _moment(days, epoch)
    with suppress(OverflowError):
        return timedelta(seconds=round(days * DAY_SECONDS, 3))
    return days


def _padded(number: float, digits: int) -> object:
    """A code such as 02134 is stored as a number and shown with its zeros."""
    needs_zeros = isinstance(number, int) and 0 <= number < 10 ** (digits - 1)
    return str(number).zfill(digits) if needs_zeros else number
