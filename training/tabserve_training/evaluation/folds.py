"""How a table is split for evaluation."""

from __future__ import annotations

from collections.abc import Sequence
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
    train: Sequence[Indices]
    test: Sequence[Indices]


def make_folds(dataset: Dataset, seed: int) -> Folds:
    repeats = 3 if dataset.rows < _REPEAT_BELOW_ROWS else 1  # one split of a tiny table is mostly noise
    firsts, families = dataset.families_of(np.arange(dataset.rows))
    y = dataset.y[firsts]
    stratify = dataset.target.task != "regression" and np.unique(y, return_counts=True)[1].min() >= _FOLDS
    splitter = (RepeatedStratifiedKFold if stratify else RepeatedKFold)(
        n_splits=_FOLDS, n_repeats=repeats, random_state=seed
    )
    held = [np.isin(families, chosen) for _, chosen in splitter.split(y, y)]
    train, test = [np.flatnonzero(~rows) for rows in held], [np.flatnonzero(rows) for rows in held]
    if dataset.rows > HOLDOUT_ABOVE_ROWS:
        return Folds(f"one holdout of {len(test[0]):,} rows", train[:1], test[:1])
    return Folds(f"{_FOLDS} shuffled folds" + (f", repeated {repeats} times" if repeats > 1 else ""), train, test)
