"""The order that the names of a category's levels spell out, such as grades or bands."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence

from tabserve.common.names import fold
from tabserve.fields.cells import GAPS

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))")
_GRADE = re.compile(r"([a-h])\d?")
_BELOW = re.compile(r"^(<|≤|under|below|less than|up to)")
_ABOVE = re.compile(r"^(>|≥|over|above|more than)|\+|or more|and over")
_BAND_WORDS = re.compile(rf"{_BELOW.pattern}|{_ABOVE.pattern}|\bto\b|s\b|[\W\d]")
_SCALES = [
    ("none", "very low", "low", "medium", "moderate", "high", "very high"),
    ("very poor", "poor", "fair", "average", "good", "very good", "excellent"),
    ("small", "medium", "large"),
    ("d", "c", "cc", "ccc", "b", "bb", "bbb", "a", "aa", "aaa"),
]


def spelt_order(levels: Sequence[str]) -> list[str] | None:
    """The levels from low to high, or None unless every one has a place."""
    names = [fold(level) for level in levels]
    places = _grades(names) or _on_a_scale(names) or _bands(names)
    if not places or len(set(places)) < len(places):
        return None
    return [level for _, level in sorted(zip(places, levels, strict=True))]


def in_spelt_order(levels: Sequence[str]) -> list[str]:
    """The levels from low to high if they spell an order, and otherwise as they are."""
    return list(levels) if are_numbered_codes(levels) else spelt_order(levels) or list(levels)


def gaps_among_ordered(levels: Sequence[str]) -> list[str]:
    """The words for a gap, if the other levels have an order. "None" may well be the lowest of those."""
    gaps = [level for level in levels if fold(level) in GAPS - {"none"}]
    others = [level for level in levels if level not in gaps]
    return gaps if len(others) > 2 and has_an_order(others) else []


def has_an_order(levels: Sequence[str]) -> bool:
    return bool(spelt_order(levels)) and not are_numbered_codes(levels)


def are_numbered_codes(levels: Sequence[str]) -> bool:
    """Such as `B1` to `B14`, or `zone 1` to `zone 7`, whose numbers need mean nothing."""
    return len({level.rstrip(string.digits) for level in levels}) == 1


def _grades(names: list[str]) -> list[tuple[float, ...]]:
    """A to G, or A1 to G5."""
    if not all(map(_GRADE.fullmatch, names)):
        return []
    return [tuple(map(ord, name)) for name in names]


def _on_a_scale(names: list[str]) -> list[tuple[float, ...]]:
    for scale in _SCALES:
        if set(names) <= set(scale):
            return [(scale.index(name),) for name in names]
    return []


def _bands(names: list[str]) -> list[tuple[float, ...]]:
    """Numbers that all have the same words around them: `< 1 year`, `2 years` and `10+ years`, but not `6 months`."""
    if len({_BAND_WORDS.sub("", name) for name in names}) > 1:
        return []
    written = [_NUMBER.findall(_SPACED_THOUSANDS.sub("", name)) for name in names]
    if not (written and all(written)):
        return []
    places: list[tuple[float, ...]] = []
    for name, edges in zip(names, _edges(written), strict=False):
        sign = -1 if name.startswith("-") else 1
        side = bool(_ABOVE.search(name)) - bool(_BELOW.search(name))
        places.append((sign * edges[0], side))
    return places


def _edges(bands: list[list[str]]) -> list[list[float]]:
    """The numbers of each band, with one decimal mark for all: the one by which the fewest run backward."""
    readings = []
    for group, point in (",.", ".,"):
        form = re.compile(rf"(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{point}]\d+)?")
        if all(form.fullmatch(number) for band in bands for number in band):
            readings.append([[float(each.replace(group, "").replace(point, ".")) for each in band] for band in bands])
    readings.sort(key=max, reverse=True)  # where both fit, 1.000 is a thousand
    return min(readings, key=lambda reading: sum(edges != sorted(edges) for edges in reading), default=[])
