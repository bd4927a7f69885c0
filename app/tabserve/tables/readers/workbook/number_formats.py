"""What a cell's number format says its number is: a date, a duration, a percentage, a price or a code."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import partial

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from tabserve.fields.times import DAY_SECONDS
from tabserve.fields.units import FRACTION
from tabserve.tables.parsing.cells import Signed
from tabserve.tables.parsing.numbers import SIGN

Meaning = Callable[[float], object]

# ECMA-376 part 1, 18.8.30: formats that East Asian and Thai workbooks use by number, without defining them.
_EAST_ASIAN_DATES = (*range(27, 32), 34, 35, 36, *range(50, 59))
_THAI_DATES = (71, 72, 73, 74, 77, 81)
_LOCAL_DATES = (*_EAST_ASIAN_DATES, *_THAI_DATES)
_LOCAL_TIMES = (32, 33, 75, 76, 78, 79, 80)
_LOCAL_PERCENTAGES = (67, 68)
_BUILT_IN = {
    **{number: code.replace("$", "") for number, code in BUILTIN_FORMATS.items()},  # their currency is the viewer's
    **dict.fromkeys(_LOCAL_DATES, "yyyy-mm-dd"),
    **dict.fromkeys(_LOCAL_TIMES, "h:mm:ss"),
    **dict.fromkeys(_LOCAL_PERCENTAGES, "0%"),
}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[(?!(?:h+|m+|s+)\])[^\]]*\]|general|e[-+]', re.IGNORECASE)
_LOCALE = re.compile(r"\[\$([^\]-]*)[^\]]*\]")


def typed_number(number: float, meaning: Meaning | None) -> object:
    number = int(number) if number.is_integer() and abs(number) <= 2**53 else number
    return meaning(number) if meaning else number


def meaning_of(number: int, defined: dict[int, str], *, is_1904: bool) -> Meaning | None:
    """None for a format that leaves a number a number."""
    epoch = MAC_EPOCH if is_1904 else WINDOWS_EPOCH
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
        moment = from_excel(days, epoch)
        if isinstance(moment, datetime) and moment.time() == time():
            return moment.date()
        return moment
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
