"""Learning which combinations of numbers are usual. `tabserve.model.unusual` is the serving half."""

from __future__ import annotations

import math
import warnings

import numpy as np
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from tabserve.common.arrays import Floats, Indices, Tensors
from tabserve.model.unusual import CELLS, Mixture, NormalScores, Usual, squashed
from tabserve_training.data.dataset import Dataset

_MOST_FIELDS = 10
_FEWEST_VALUES = 5
_MOST_GAPS = 0.05
_FEWEST_ROWS = 300
_MOST_ROWS = 16_000
_MOST_COMPONENTS = 8
_ROWS_A_DIMENSION = 12
_BLUR = 0.01  # keeps a component from collapsing onto a value that many rows share
_FLAGGED_SHARE = 0.003  # well under the 1% that we promise, since the cut is itself estimated
_FLAGGED_SHARE_IN_TIME = 0.001  # and rows keep changing after the cut is set


def fit_usual(dataset: Dataset, seed: int) -> tuple[Usual | None, Tensors]:
    """Half of the rows fit the mixture, and the other half set the cut. None where a table has too little for it."""
    positions = _related_numbers(dataset)
    learned, held = _halves(dataset, positions, seed)
    if len(positions) < 2 or len(learned) + len(held) < _FEWEST_ROWS:
        return None, {}
    values = dataset.values[:, positions]
    tensors = _score_tables(values[learned])
    components = np.clip(len(learned) // (_ROWS_A_DIMENSION * len(positions)), 1, _MOST_COMPONENTS)
    mixture = GaussianMixture(int(components), reg_covar=_BLUR, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(NormalScores(tensors)(values[learned].T).T)
    tensors["unusual.weights"] = mixture.weights_
    tensors["unusual.means"] = mixture.means_
    tensors["unusual.whiteners"] = mixture.precisions_cholesky_

    oddness = Mixture(tensors).oddness(NormalScores(tensors)(values[held].T))
    oddness = np.sort(oddness.min(axis=0))
    share = _FLAGGED_SHARE if dataset.timeline is None else _FLAGGED_SHARE_IN_TIME
    rank = min(math.ceil((len(held) + 1) * (1 - share)), len(held))
    return Usual(inputs=tuple(positions), cut=float(oddness[rank - 1])), tensors


def _related_numbers(dataset: Dataset) -> list[int]:
    """The positions of the numeric inputs that say most about each other."""
    sample = dataset.values[:: dataset.rows // _MOST_ROWS + 1]
    candidates = []
    for position, field in enumerate(dataset.inputs):
        column = sample[:, position]
        is_number = field.type in ("number", "integer") and not (field.is_event or field.special)
        if not is_number or np.isnan(column).mean() > _MOST_GAPS:
            continue
        if len(np.unique(column)) >= _FEWEST_VALUES:
            candidates.append(position)
    if len(candidates) <= _MOST_FIELDS:
        return candidates
    values = sample[:, candidates]
    values = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
    scores = NormalScores(_score_tables(values))(values.T)
    with np.errstate(all="ignore"):
        closeness = np.abs(np.nan_to_num(np.corrcoef(scores)))
    np.fill_diagonal(closeness, 0)
    closest = np.argsort(-closeness.max(axis=1), kind="stable")[:_MOST_FIELDS]
    return sorted(candidates[index] for index in closest)


def _halves(dataset: Dataset, positions: list[int], seed: int) -> tuple[Indices, Indices]:
    """Complete rows, parted as evaluation would part them: later rows, or other groups, set the cut."""
    generator = np.random.default_rng(seed)
    complete = np.flatnonzero(~np.isnan(dataset.values[:, positions]).any(axis=1))
    rows = generator.permutation(complete)[:_MOST_ROWS]
    if dataset.timeline is not None:
        order = np.argsort(dataset.timeline.times[rows], kind="stable")
    else:
        firsts, groups = dataset.groups_of(rows)
        order = np.argsort(firsts[groups], kind="stable")
    learned, held = np.array_split(rows[order], 2)
    return learned, held


def _score_tables(values: Floats) -> dict[str, Floats]:
    """From `[rows, fields]`, the tensors that look up each value's normal score."""
    center = np.median(values, axis=0)
    spread = np.abs(values - center).mean(axis=0)
    spread[spread == 0] = 1
    cells = squashed(values.T, center[:, None], spread[:, None])
    table = np.empty((len(center), CELLS))
    for scores, own in zip(table, cells.astype(int), strict=True):
        counts = np.bincount(own, minlength=CELLS)
        ranks = np.cumsum(counts) - counts / 2
        scores[:] = norm.ppf((ranks + 0.5) / (len(own) + 1))
    return {"unusual.center": center, "unusual.spread": spread, "unusual.scores": table.astype(np.float32)}
