"""Values such as -999 and 9999-12-31, which are no quantity and lie far from the real ones."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import product

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.figures import plain
from tabserve.fields.times import EPOCH
from tabserve_training.data.levels import NAMED_ROWS

_CHOSEN = re.compile(r"-?9{2,}[789]?(\.9+)?|-9[78]?|9[78]|-9\.9+|-([1-9]0{2,}|([1-8])\3{2,})")
_FEW_VALUES = 10
_FAR_WIDTHS = 3
_FAR_STEPS = 5
_FAR_DAYS = 50 * 365
_ENDS_OF_TIME = {(1, 1), (12, 30), (12, 31)}
_MOST_CANDIDATES = 5


def special_codes(numbers: Floats) -> list[int | float]:
    """The most values at the two ends that all stand apart from the rest. `numbers` is `[rows]`, with NaN for a gap."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    for low, high in sorted(product(range(_MOST_CANDIDATES + 1), repeat=2), key=sum, reverse=True):
        if len(values) - low - high < 2:
            continue
        rest = values[low : len(values) - high]
        ends = [*range(low), *range(len(values) - high, len(values))]
        if all(_stands_apart(float(values[end]), counts[end], rest) for end in ends):
            return [plain(values[end]) for end in ends]
    return []


def number_sentinels(numbers: Floats) -> list[int | float]:
    """Only the codes that are written as one, for a column in which any amount may be real."""
    return [code for code in special_codes(numbers) if _CHOSEN.fullmatch(str(code))]


def shared_codes(columns: Sequence[Floats]) -> list[int | float]:
    """Those of most columns. They are the whole table's, even where they lie among a column's real values."""
    found = Counter(code for numbers in columns for code in special_codes(numbers))
    return [code for code, count in found.items() if count > len(columns) / 2]


def _stands_apart(value: float, rows: int, rest: Floats) -> bool:
    """`rest` is sorted. A long run of nines need not repeat, and a round amount is no code."""
    text = str(plain(value))
    is_chosen = bool(_CHOSEN.fullmatch(text))
    repeats = rows >= NAMED_ROWS
    if not (repeats or (is_chosen and text.count("9") >= 3)):
        return False
    if not is_chosen and (value % 1 or (value > 0 and value % 100 == 0)):
        return False
    distance = max(rest[0] - value, value - rest[-1])
    if repeats and value < 0 <= rest[0] and (is_chosen or distance > _FAR_STEPS * np.median(np.diff(rest))):
        return True
    width = rest[-1] - rest[0]
    if len(rest) < _FEW_VALUES:  # they say little of how far real values go
        return is_chosen and bool(distance > _FEW_VALUES * width)
    return bool(distance > _FAR_WIDTHS * width)


def date_sentinels(days: Floats) -> list[str]:
    """`days` is `[rows]`, since 1970, with NaN for a gap."""
    values = np.unique(np.floor(days[~np.isnan(days)]))
    positions = range(len(values))
    ends = sorted({*positions[:_MOST_CANDIDATES], *positions[-_MOST_CANDIDATES:]})
    dates = {end: EPOCH.date() + timedelta(int(values[end])) for end in ends}
    candidates = [end for end, day in dates.items() if (day.month, day.day) in _ENDS_OF_TIME]
    others = np.delete(values, candidates)
    found = []
    for end in candidates:
        distances = np.abs(others - values[end])
        is_far = len(others) > len(candidates) and distances.min() >= _FAR_DAYS
        if is_far or dates[end] in (date.min, date.max):
            found.append(dates[end].isoformat())
    return found
