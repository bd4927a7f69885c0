"""How a table is split for evaluation: on later rows where a column orders them, and otherwise shuffled."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from tabserve.common.arrays import Indices
from tabserve_training.data.dataset import Dataset, Timeline
from tabserve_training.data.periods import FEWEST_ROWS, later_splits
from tabserve_training.selection.information import ENOUGH_EVENTS
from tabserve_training.spec.spec import SpecError

ENOUGH_ROWS = 10_000
"""Held out, to judge a model and its parts by."""
_FOLDS = 5
_STRATIFIED_GROUP_ROWS = 5000  # that splitter takes the groups one by one, and larger folds are even without it


@dataclass(frozen=True)
class Folds:
    method: str
    train: Sequence[Indices]
    test: Sequence[Indices]


def make_folds(dataset: Dataset, seed: int) -> Folds:
    if dataset.timeline is not None:
        return _later_folds(dataset, dataset.timeline, seed)
    train, test = shuffled_folds(dataset, seed)
    count = _fold_count(dataset)
    method = f"{_FOLDS} shuffled folds" if count == _FOLDS else f"{count} of {_FOLDS} shuffled folds"
    return Folds(method if count > 1 else f"one holdout of {len(test[0]):,} rows", train[:count], test[:count])


def shuffled_folds(dataset: Dataset, seed: int) -> tuple[Sequence[Indices], Sequence[Indices]]:
    """The rows that each trains on, and those that it holds out. The parts of a premium share their book's."""
    if dataset.book is not None and dataset.book_rows is not None:
        are_held = [np.isin(dataset.book_rows, rows) for rows in shuffled_folds(dataset.book, seed)[1]]
        return [np.flatnonzero(~is_held) for is_held in are_held], list(map(np.flatnonzero, are_held))
    splitter = _splitter(dataset)(_FOLDS, shuffle=True, random_state=np.random.RandomState(seed))
    train, test = zip(*splitter.split(dataset.y, dataset.y, dataset.groups), strict=True)
    return train, test


def _fold_count(dataset: Dataset) -> int:
    """A large table is judged on fewer, as long as they hold enough rows, and enough that are not the usual case."""
    events = dataset.rows - np.unique(dataset.y, return_counts=True)[1].max()
    share = max(ENOUGH_ROWS / dataset.rows, ENOUGH_EVENTS / max(events, 1))
    return min(math.ceil(_FOLDS * share), _FOLDS)


def _splitter(dataset: Dataset) -> Any:
    stratify = dataset.family.field.type == "category" and _fills_every_fold(dataset)
    if dataset.groups is None:
        return StratifiedKFold if stratify else KFold
    return StratifiedGroupKFold if stratify and dataset.rows <= _STRATIFIED_GROUP_ROWS else GroupKFold


def _fills_every_fold(dataset: Dataset) -> bool:
    firsts, _ = dataset.groups_of(np.arange(dataset.rows))
    _, groups_per_class = np.unique(dataset.y[firsts], return_counts=True)
    return bool(groups_per_class.min() >= _FOLDS)


def _later_folds(dataset: Dataset, timeline: Timeline, seed: int) -> Folds:
    if _fold_count(dataset) == 1:
        splits = later_splits(timeline.times, dataset.y, share=1 / _FOLDS, count=1)
    else:
        splits = later_splits(timeline.times, dataset.y)
    if dataset.groups is not None:
        generator = np.random.default_rng(seed)
        splits = [_without_shared_groups(dataset.groups, *split, generator) for split in splits]
        splits = [split for split in splits if min(map(len, split)) >= FEWEST_ROWS]
    column = timeline.field.column
    if not splits:
        raise SpecError(f"'{column}' leaves too few earlier or later rows to evaluate on. Pass --shuffle.")
    train, test = zip(*splits, strict=True)
    if len(splits) == 1:
        return Folds(f"the latest {len(test[0]):,} rows by '{column}'", train, test)
    return Folds(f"{len(splits)} later periods by '{column}', each after training on all before it", train, test)


def _without_shared_groups(
    groups: Indices, earlier: Indices, later: Indices, generator: np.random.Generator
) -> tuple[Indices, Indices]:
    """Where a group has rows on both sides, only one side keeps them. A fifth of such groups go to the later."""
    shared = np.intersect1d(groups[earlier], groups[later])
    tested, learned = np.split(generator.permutation(shared), [len(shared) // _FOLDS])
    stays_earlier = ~np.isin(groups[earlier], tested)
    stays_later = ~np.isin(groups[later], learned)
    return earlier[stays_earlier], later[stays_later]
