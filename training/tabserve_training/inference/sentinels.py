"""Values such as -999 and 9999-12-31, which stand for a gap and lie far from the real ones."""

from __future__ import annotations

import re
from datetime import date, timedelta

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.figures import plain
from tabserve.fields.times import EPOCH

_NINES = re.compile(r"-?9{2,}[789]?(\.9+)?|-9[78]?|9[78]|-9\.9+")
_ROUND_NEGATIVE = re.compile(r"-([1-9]0{2,}|([1-8])\2{2,})")
_FEW_ROWS = 3
_FEW_VALUES = 10
_FAR_WIDTHS, _FAR_WIDTHS_OF_FEW = 3, 10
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
