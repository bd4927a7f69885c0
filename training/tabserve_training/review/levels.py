"""Finding levels of a field that has too many to list."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tabserve.common.names import natural_order
from tabserve.tariffs.inputs import level_words
from tabserve_training.review.previews import Preview


@dataclass(frozen=True)
class Level:
    level: str
    group: str
    rows: int


@dataclass(frozen=True)
class Found:
    count: int
    levels: list[Level]
    """The first of them."""


def find_levels(preview: Preview, name: str, wanted: str, most: int) -> Found:
    lookup = preview.book.lookups.get(name, {}) if preview.book else {}
    found = _matching(lookup, wanted.strip().casefold())
    first = sorted(found, key=natural_order)[:most]
    rows = _rows_of_levels(preview, name) if first else {}
    return Found(len(found), [Level(level, lookup[level], rows.get(level, 0)) for level in first])


def _matching(lookup: dict[str, str], wanted: str) -> list[str]:
    """A start comes before any other place in a name, so that "75" finds one district's postcodes and no more."""
    return (
        [level for level in lookup if level.casefold().startswith(wanted)]
        or [level for level, group in lookup.items() if group == wanted]
        or [level for level in lookup if wanted in level.casefold()]
    )


def _rows_of_levels(preview: Preview, name: str) -> dict[str, int]:
    inputs = preview.dataset.inputs
    position = [field.name for field in inputs].index(name)
    words, values = level_words(inputs[position]), preview.dataset.values[:, position]
    counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(words))
    return dict(zip(words, counts.tolist(), strict=True))
