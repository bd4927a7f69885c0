"""How a table is split for evaluation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from tabserve.common.arrays import Indices
from tabserve_training.data.dataset import Dataset

HOLDOUT_ABOVE_ROWS = 50_000
_FOLDS = 5
_REPEAT_BELOW_ROWS = 200
_REPEATS = 3


@dataclass(frozen=True)
class Folds:
    method: str
    train: Sequence[Indices]
    test: Sequence[Indices]


def make_folds(dataset: Dataset, seed: int) -> Folds:
    repeats = _REPEATS if dataset.rows < _REPEAT_BELOW_ROWS else 1  # one split of a tiny table is mostly noise
    splitter = _splitter(dataset)(_FOLDS, shuffle=True, random_state=np.random.RandomState(seed))
    train, test = [], []
    for _ in range(repeats):
        for learned, held in splitter.split(dataset.y, dataset.y, dataset.groups):
            train.append(learned)
            test.append(held)
    if dataset.rows > HOLDOUT_ABOVE_ROWS:
        return Folds(f"one holdout of {len(test[0]):,} rows", train[:1], test[:1])
    repeated = f", repeated {repeats} times" if repeats > 1 else ""
    return Folds(f"{_FOLDS} shuffled folds{repeated}", train, test)


def _splitter(dataset: Dataset) -> Any:
    stratify = dataset.family.field.type == "category" and _fills_every_fold(dataset)
    if dataset.groups is None:
        return StratifiedKFold if stratify else KFold
    # The stratified group splitter takes the groups one by one, and a large table's folds are even without it.
    return StratifiedGroupKFold if stratify and dataset.rows <= 5000 else GroupKFold


def _fills_every_fold(dataset: Dataset) -> bool:
    firsts, _ = dataset.groups_of(np.arange(dataset.rows))
    _, groups_per_class = np.unique(dataset.y[firsts], return_counts=True)
    return bool(groups_per_class.min() >= _FOLDS)
