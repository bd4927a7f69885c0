"""Rows that belong together, and must not sit on both sides of a split."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.data.target import MIN_ROWS

_BY_CHANCE = 1e-3


def groups_by_id(column: Column) -> Indices:
    """A number for each row, shared by the rows of one id. A row without an id stands alone."""
    codes = column.coded({key: float(number) for number, key in enumerate(column.spellings)}, np.nan)
    groups = np.unique(codes, return_inverse=True, equal_nan=False)[1]
    if len(np.unique(groups)) < MIN_ROWS:
        raise TableError(f"Evaluation needs at least {MIN_ROWS} different values of the group column '{column.name}'.")
    return groups


def groups_by_content(values: Floats) -> Indices | None:
    """Rows with equal inputs, where the inputs vary too much for that to be chance: they are copies."""
    chance, groups = float(len(values)), np.zeros(len(values), dtype=np.int64)
    for column in values.T:
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        chance *= np.square(counts / len(values)).sum()
        groups = np.unique(groups * len(counts) + codes, return_inverse=True)[1]
        if groups.max() + 1 == len(values):
            return None
    return groups if chance < _BY_CHANCE and groups.max() + 1 >= MIN_ROWS else None
