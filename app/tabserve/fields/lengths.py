"""Lengths of time that are spelt with their units, as in 3h 20m or 4yrs 2mon."""

from __future__ import annotations

import re

from tabserve.fields.units import DURATION, MONTHS

_YEARS = "y|yrs?|years?"
_MONTHS = "m|mos?|mons?|mths?|months?"
# Each unit's spellings and size. A lone m is a minute, so the clock's come first.
_SCALES = {
    DURATION: {
        "w|wks?|weeks?": 604_800,
        "d|days?": 86_400,
        "h|hrs?|hours?": 3600,
        "m|mins?|minutes?": 60,
        "s|secs?|seconds?": 1,
    },
    MONTHS: {_YEARS: 12, _MONTHS: 1},
}
_PATTERNS = {
    sign: re.compile("".join(rf"(?:([0-9]{{1,6}}) ?(?:{unit})\.?,? ?(?:and )?)?" for unit in units), re.IGNORECASE)
    for sign, units in _SCALES.items()
}

LENGTH_START = r"^\s*[0-9]{1,6} ?(?i:[ywdhms])"
TWO_UNITS = rf"{LENGTH_START}[a-zA-Z., ]*[0-9]"


def parse_length(text: str) -> tuple[float, str] | None:
    """The length and its sign: seconds for weeks and less, and otherwise months, which have no fixed length."""
    for sign, pattern in _PATTERNS.items():
        match = pattern.fullmatch(text.strip())
        if match and match.lastindex:
            pairs = zip(match.groups("0"), _SCALES[sign].values(), strict=True)
            return float(sum(int(count) * size for count, size in pairs)), sign
    return None
