"""How much a table has to learn from, which sizes the default recipe."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from tabserve_training.data.dataset import Dataset

_FEW_EVENTS = 15_000
_FEWEST_EVENTS = 200  # fewer cannot tell a faint signal from a clear one
_MOST_CELLS = 500_000
_BELOW_ALL = -1e30
_FAINT_GAIN = 0.15  # of a constant's log loss, which is an AUC of about 0.77


@dataclass(frozen=True)
class Size:
    rows: int
    claims: int | None = None
    is_faint: bool = False
    """Whether a binary outcome is mostly luck, as a loan's default is."""

    @classmethod
    def of(cls, dataset: Dataset) -> Size:
        can_tell = dataset.family.task == "binary" and dataset.events >= _FEWEST_EVENTS
        is_faint = can_tell and are_few(dataset.events) and _quick_gain(dataset) < _FAINT_GAIN
        return cls(dataset.rows, dataset.claims, is_faint)

    @property
    def is_mostly_luck(self) -> bool:
        return self.is_faint or are_few(self.claims)


def are_few(events: int | None) -> bool:
    """Of claims, or of the rows of a rarer class. Luck then decides much of a fit."""
    return events is not None and events < _FEW_EVENTS


def _quick_gain(dataset: Dataset) -> float:
    """The share of a constant's log loss that small boosted trees remove on held-out rows, whatever the seed."""
    is_drawn = np.random.default_rng(0).random(dataset.rows) < _MOST_CELLS / dataset.values.size
    is_drawn[np.flatnonzero(dataset.has_event)[:_FEWEST_EVENTS]] = True
    values = np.nan_to_num(dataset.values[is_drawn], nan=_BELOW_ALL)
    trees = HistGradientBoostingClassifier(early_stopping=True, validation_fraction=0.3, max_bins=63, random_state=0)
    with threadpool_limits(1, user_api="openmp"):
        scores = trees.fit(values, dataset.has_event[is_drawn]).validation_score_
    return float(1 - scores.max() / scores[0])
