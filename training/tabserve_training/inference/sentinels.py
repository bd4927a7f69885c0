"""Values such as -999 and 9999-12-31, which are no quantity and lie far from the real ones."""

from __future__ import annotations

import re
from datetime import date, timedelta

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.figures import plain
from tabserve.fields.times import EPOCH

_NINES = re.compile(r"-?9{2,}[789]?(\.9+)?|-9[78]?|9[78]|-9\.9+")
_ROUND_NEGATIVE = re.compile(r"-([1-9]0{2,}|([1-8])\2{2,})")
_FEW_ROWS = 3
_FEW_VALUES = 10
_FAR_WIDTHS, _FAR_WIDTHS_OF_FEW = 3, 10
_FAR_STEPS = 5
_FAR_DAYS = 50 * 365
_ENDS_OF_TIME = {(1, 1), (12, 30), (12, 31)}
_MOST_CANDIDATES = 5


def number_sentinels(numbers: Floats) -> list[int | float]:
    """`numbers` is `[rows]`, with NaN for a gap."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    candidates = [end for end in _ends(len(values)) if _looks_chosen(float(values[end]), counts[end])]
    others = np.delete(values, candidates)
    if len(others) < 2:
        return []
    low, high = others[0], others[-1]
    reach = (high - low) * (_FAR_WIDTHS if len(others) >= _FEW_VALUES else _FAR_WIDTHS_OF_FEW)
    found = []
    for value, rows in zip(values[candidates], counts[candidates], strict=True):
        is_lone_negative = value < 0 <= low and rows >= _FEW_ROWS
        if is_lone_negative or not low - reach <= value <= high + reach:
            found.append(plain(value))
    return found


def special_codes(numbers: Floats) -> list[int | float]:
    """Values that repeat and stand apart from all the others, such as 9001 to 9003 among scores of 300 to 850."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    found: list[int | float] = []
    for end in (slice(None, None, -1), slice(None)):  # the highest first, then the lowest
        unread = ~np.isin(values, found)
        found += _codes_at_the_start(values[unread][end], counts[unread][end])
    return sorted(found)


def _codes_at_the_start(values: Floats, counts: Indices) -> list[int | float]:
    for size in range(1, min(_MOST_CANDIDATES, len(values) - 2 * _FEW_VALUES) + 1):
        code, others = values[size - 1], values[size:]
        is_round_amount = code > 0 and code % 100 == 0
        if counts[size - 1] < _FEW_ROWS or code % 1 or is_round_amount:
            break
        distance = abs(others[0] - code)
        usual_step = np.median(np.abs(np.diff(others)))
        is_lone_negative = code < 0 <= others.min() and distance > _FAR_STEPS * usual_step
        if is_lone_negative or distance > _FAR_WIDTHS * np.ptp(others):
            return list(map(plain, values[:size]))
    return []


def date_sentinels(days: Floats) -> list[str]:
    """`days` is `[rows]`, since 1970, with NaN for a gap."""
    values = np.unique(np.floor(days[~np.isnan(days)]))
    dates = {end: EPOCH.date() + timedelta(int(values[end])) for end in _ends(len(values))}
    candidates = [end for end, day in dates.items() if (day.month, day.day) in _ENDS_OF_TIME]
    others = np.delete(values, candidates)
    found = []
    for end in candidates:
        distances = np.abs(others - values[end])
        is_far = len(others) > len(candidates) and distances.min() >= _FAR_DAYS
        if is_far or dates[end] in (date.min, date.max):
            found.append(dates[end].isoformat())
    return found


def _ends(count: int) -> list[int]:
    """The positions of the few lowest and highest of that many sorted values."""
    positions = range(count)
    return sorted({*positions[:_MOST_CANDIDATES], *positions[-_MOST_CANDIDATES:]})


def _looks_chosen(value: float, rows: int) -> bool:
    """A long run of nines needs no more evidence; a short one, or a round negative number, must repeat."""
    text = str(plain(value))
    if _NINES.fullmatch(text):
        return rows >= _FEW_ROWS or text.count("9") >= 3
    return rows >= _FEW_ROWS and _ROUND_NEGATIVE.fullmatch(text) is not None
