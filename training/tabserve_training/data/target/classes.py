"""Reading a target of classes."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import listing
from tabserve.common.names import category_key, natural_order
from tabserve.common.notes import Concern, Note
from tabserve.fields.field import Level
from tabserve.tables.options import TableError
from tabserve.tables.parsing.numbers import FILE_GAPS
from tabserve_training.data.columns import Column
from tabserve_training.spec.spec import SpecError, TargetSpec

MIN_CLASS_ROWS = 5  # one for each fold
MAX_CLASSES = 100
_WORDS_FOR_YES = ("1", "true", "yes", "y", "t", "approved", "accepted", "positive", "ja", "oui", "是", "예")
_YES_OR_NO = ({"yes", "no"}, {"y", "n"}, {"true", "false"})
_UNLISTED = -1

Sizes = dict[Level, int]
"""Classes in order, with their numbers of rows."""


def is_numeric(column: Column) -> bool:
    numbers = np.count_nonzero(~np.isnan(column.numbers))
    return bool(numbers > np.count_nonzero(~column.gaps) / 2)


def read_classes(spec: TargetSpec, column: Column) -> tuple[Sizes, Floats, list[str]]:
    """The classes, each row's position among them or NaN, and notes. Of two classes the positive comes second."""
    # Among words NA and None are classes like any other; among numbers, or beside yes and no, they are gaps.
    is_yes_or_no = column.spellings.keys() - FILE_GAPS in _YES_OR_NO
    gaps = FILE_GAPS if is_yes_or_no or is_numeric(column) else ["?"]
    levels = _levels(spec, column, set(gaps))
    found = column.coded(_positions(levels) | dict.fromkeys(gaps, np.nan), otherwise=_UNLISTED)
    if len(unlisted := np.flatnonzero(found == _UNLISTED)):
        raise SpecError(f"The target's labels do not cover {column.cite(unlisted)}.")

    every = {level: int(np.sum(found == position)) for position, level in enumerate(levels)}
    sizes = {level: rows for level, rows in every.items() if rows >= MIN_CLASS_ROWS}
    if len(sizes) < 2:
        raise _nothing_to_predict(column, every)
    if len(sizes) == 2:
        positive = named_class(sizes, "positive", spec.positive) or _likely_positive(sizes)
        sizes[positive] = sizes.pop(positive)

    values = column.coded(_positions(list(sizes)), otherwise=np.nan)
    rare = np.flatnonzero(np.isnan(values) & ~np.isnan(found))
    note = Note(f"Classes of under {MIN_CLASS_ROWS} rows cannot be learned: {column.cite(rare)}.", Concern.LEFT_OUT)
    return sizes, values, [column.citing(rare, note)] if len(rare) else []


def named_class(sizes: Sizes, key: str, name: str | None) -> Level | None:
    """The class that the spec names under `key`, by its label or code."""
    if name is None:
        return None
    levels = list(sizes)
    position = _positions(levels).get(category_key(name))
    if position is None:
        raise SpecError(f"{key} = '{name}' must be one of {listing([level.label for level in levels])}.")
    return levels[int(position)]


def rarest(sizes: Sizes) -> Level:
    return min(reversed(sizes), key=sizes.__getitem__)


def _levels(spec: TargetSpec, column: Column, gaps: set[str]) -> list[Level]:
    names = [name for name in column.levels if category_key(name) not in gaps]
    if len(names) > MAX_CLASSES:
        raise TableError(f"The target '{column.name}' has {len(names):,} classes; the limit is {MAX_CLASSES}.")
    if spec.labels:
        return [Level(code=code, label=label) for code, label in spec.labels.items()]
    return [Level(code=name, label=name) for name in sorted(names, key=natural_order)]


def _positions(levels: list[Level]) -> dict[str, float]:
    positions = {}
    for position, level in enumerate(levels):
        positions[category_key(level.label)] = positions[category_key(level.code)] = float(position)
    return positions


def _likely_positive(sizes: Sizes) -> Level:
    positions = _positions(list(sizes))
    if "2" in positions:  # in a column of 1 and 2, the 1 is no more a "yes" than the 2
        positions.pop("1", None)
    for word in _WORDS_FOR_YES:
        if word in positions:
            return list(sizes)[int(positions[word])]
    return rarest(sizes)


def _nothing_to_predict(column: Column, sizes: Sizes) -> TableError:
    present = [f"'{level.label}' ({rows} rows)" for level, rows in sizes.items() if rows]
    cause = "a single class" if len(present) == 1 else f"fewer than two classes of {MIN_CLASS_ROWS} rows or more"
    shown = listing(present) or "it is empty"
    return TableError(f"The target '{column.name}' has {cause}, so there is nothing to predict: {shown}.")
