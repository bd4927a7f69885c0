"""Rows that belong together, and must not sit on both sides of a split. Each row's group is a number."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.data.target.classes import MAX_CLASSES
from tabserve_training.data.target.reading import MIN_ROWS

_BY_CHANCE = 1e-3
_FEWEST_SETS = 10
_LARGEST_SHARE = 0.2
_LARGEST_LABEL = 2**62


def groups_by_id(column: Column) -> Indices:
    """Shared by the rows of one id. A row without an id stands alone."""
    numbers = {key: float(number) for number, key in enumerate(column.spellings)}
    _, groups = np.unique(column.coded(numbers, np.nan), return_inverse=True, equal_nan=False)
    if groups.max() + 1 < MIN_ROWS:
        raise TableError(f"Evaluation needs at least {MIN_ROWS} different values of the group column '{column.name}'.")
    return groups


def groups_by_content(values: Floats, y: Floats) -> Indices | None:
    """Shared by the copies of a row; None where the table shows no sign of copying.

    Coarse inputs repeat by chance too. Holding those out together would hide each combination from the model that
    is asked about it, so there a repeat counts as a copy only on evidence.
    """
    alike, chance = _alike_rows(values)
    if alike.max() + 1 == len(y):
        return None
    twins = _refined(alike, y)
    are_copies = chance * len(y) < _BY_CHANCE or _agree_too_well(alike, twins, y, chance)
    if are_copies and _can_be_split(alike):
        return alike
    copies = _whole_multiples(twins, y)
    return copies if copies.max() + 1 < len(y) and _can_be_split(copies) else None


def merged(ids: Indices, copies: Indices) -> Indices:
    """Rows linked through either. Where that would chain most of the table together, the ids alone."""
    labels = ids
    while True:
        spread = _least_in_group(_least_in_group(labels, copies), ids)
        spread = _least_in_group(spread, labels)  # a whole chain moves at once, not a link at a time
        if np.array_equal(spread, labels):
            break
        labels = spread
    groups = _numbered(labels)
    return groups if _can_be_split(groups) else ids


def group_sums(values: Floats, groups: Indices | None) -> Floats:
    """`[groups]`."""
    if groups is None:
        return values
    _, members = np.unique(groups, return_inverse=True)
    return np.bincount(members, values).astype(float)


def _least_in_group(labels: Indices, groups: Indices) -> Indices:
    least = np.full(groups.max() + 1, labels.max())
    np.minimum.at(least, groups, labels)
    return least[groups]


def _can_be_split(groups: Indices) -> bool:
    sizes = np.bincount(groups)
    return bool(len(sizes) >= MIN_ROWS and sizes.max() <= _LARGEST_SHARE * len(groups))


def _refined(groups: Indices, column: Floats) -> Indices:
    """The groups, parted further by the column's values."""
    distinct, codes = np.unique(column, return_inverse=True)
    return _numbered(groups * len(distinct) + codes)


def _numbered(labels: Indices) -> Indices:
    return np.unique(labels, return_inverse=True)[1]


def _chance_of(counts: Indices) -> float:
    """That two rows have the same value, given how many have each."""
    return float(np.square(counts / counts.sum()).sum())


def _alike_rows(values: Floats) -> tuple[Indices, float]:
    """Groups of equal inputs, and the chance that two rows are in one if the columns were independent."""
    groups: Indices = np.zeros(len(values), dtype=np.int64)
    chance = 1.0
    for column in map(np.ascontiguousarray, values.T):  # gathered once, and read twice
        distinct, counts = np.unique(column, return_counts=True)
        chance *= _chance_of(counts)
        if int(groups.max()) * len(distinct) > _LARGEST_LABEL:  # numbering them afresh is the slow part
            groups = _numbered(groups)
            if groups.max() + 1 == len(values):
                break
        groups = groups * len(distinct) + distinct.searchsorted(column)
    return _numbered(groups), chance


def _pairs(groups: Indices) -> float:
    sizes = np.bincount(groups)
    return float(sizes @ (sizes - 1) / 2)


def _agree_too_well(alike: Indices, twins: Indices, y: Floats, chance: float) -> bool:
    """Whether equal rows are far commoner than chance would make them, and rarely differ in their target."""
    by_chance = chance * len(y) * (len(y) - 1) / 2
    agreeing = _pairs(twins)
    differing = _pairs(alike) - agreeing
    would_differ = (1 - _chance_of(np.unique(y, return_counts=True)[1])) * _pairs(alike)
    are_few_to_a_group = agreeing < 25 * len(y)
    return agreeing > 2 * by_chance + MIN_ROWS and differing < would_differ / 2 and are_few_to_a_group


def _whole_multiples(twins: Indices, y: Floats) -> Indices:
    """Where every row, or every row of a class, comes a multiple of n times, each n of them are a group."""
    distinct, classes = np.unique(y, return_inverse=True)
    if len(distinct) > MAX_CLASSES:
        classes = np.zeros_like(classes)
    repeats = np.ones(len(y), dtype=int)
    for rows in (classes == each for each in np.unique(classes)):
        _, sizes = np.unique(twins[rows], return_counts=True)
        if len(sizes) >= _FEWEST_SETS:
            repeats[rows] = np.gcd.reduce(sizes)

    order = np.argsort(twins, kind="stable")
    turns = np.empty_like(order)
    ordered_twins = twins[order]
    turns[order] = np.arange(len(y)) - np.searchsorted(ordered_twins, ordered_twins)
    return _refined(twins, (turns // repeats).astype(float))
