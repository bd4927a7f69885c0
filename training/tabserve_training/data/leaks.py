"""Noticing when a few columns give the target away."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import listing
from tabserve_training.data.dataset import Dataset

_SAMPLE_ROWS = 5000
_UNEXPLAINED = 1e-3
_CANDIDATES = 20


def leak_notes(dataset: Dataset) -> list[str]:
    rows = np.random.default_rng(0).permutation(dataset.rows)[:_SAMPLE_ROWS]
    values, y = dataset.values[rows], dataset.y[rows]
    is_category = dataset.family.field.type == "category"
    culprits = [i for i in range(values.shape[1]) if _decides(values[:, i], y, is_category)]
    if not culprits and not is_category:
        numeric = [i for i, field in enumerate(dataset.inputs) if field.type != "category"]
        with np.errstate(all="ignore"):  # a product of columns is a sum of their logarithms
            found = _linear_culprits(values[:, numeric], y) or _linear_culprits(np.log(values[:, numeric]), np.log(y))
        culprits = [numeric[i] for i in found]
    if not culprits:
        return []
    names = listing([f"'{dataset.inputs[i].column}'" for i in culprits])
    return [
        f"Possible leak: the target is given away almost exactly by {names}. If that is not known when you need a "
        "prediction, leave it out with --ignore."
    ]


def _decides(column: Floats, y: Floats, classes: bool) -> bool:
    """Whether rows that are neighbours in this column nearly always share their target."""
    ordered = y[np.argsort(column, kind="stable")]
    if classes:
        return bool((np.diff(ordered) != 0).sum() <= len(np.unique(y)) - 1 + 0.01 * (np.diff(y) != 0).sum())
    return bool(np.mean(np.diff(ordered) ** 2) / 2 < _UNEXPLAINED * y.var())


def _linear_culprits(columns: Floats, y: Floats) -> list[int]:
    """The smallest set of up to three columns from which least squares recovers the target."""
    finite = np.isfinite(y)
    columns, y = columns[finite], y[finite]
    usable = np.flatnonzero(np.isfinite(columns).mean(axis=0) > 0.9) if len(y) >= 20 else np.array([], dtype=int)
    complete = np.isfinite(columns[:, usable]).all(axis=1)
    if not len(usable) or complete.sum() < 20:
        return []
    with np.errstate(all="ignore"):
        correlation = np.nan_to_num(np.corrcoef(np.column_stack([columns[:, usable], y])[complete], rowvar=False))
    with_target = correlation[-1, :-1]
    candidates = np.argsort(-np.abs(with_target))[:_CANDIDATES]
    for size in (1, 2, 3):
        for chosen in map(list, combinations(candidates, size)):
            weights = np.linalg.lstsq(correlation[np.ix_(chosen, chosen)], with_target[chosen])[0]
            if 1 - weights @ with_target[chosen] < _UNEXPLAINED:
                return sorted(usable[chosen].tolist())
    return []
