"""How a table is split for evaluation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from tabserve.model.fields import Indices
from tabserve_training.data.dataset import Dataset

HOLDOUT_ABOVE_ROWS = 50_000
_FOLDS = 5
_REPEAT_BELOW_ROWS = 200


@dataclass(frozen=True)
class Folds:
    method: str
    train: list[Indices]
    test: list[Indices]


def make_folds(dataset: Dataset, seed: int) -> Folds:
    repeats = 3 if dataset.rows < _REPEAT_BELOW_ROWS else 1  # one split of a tiny table is mostly noise
    kind = RepeatedKFold if dataset.target.task == "regression" else RepeatedStratifiedKFold
    splitter = kind(n_splits=_FOLDS, n_repeats=repeats, random_state=seed)
    train, test = map(list, zip(*splitter.split(np.empty(dataset.rows), dataset.y), strict=True))
    if dataset.rows > HOLDOUT_ABOVE_ROWS:
        return Folds(f"one holdout of {len(test[0]):,} rows", train[:1], test[:1])
    return Folds(f"{_FOLDS} shuffled folds" + (f", repeated {repeats} times" if repeats > 1 else ""), train, test)
