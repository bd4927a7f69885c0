"""The training distribution in a few bins, and how far live traffic has moved from it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.frozen import Frozen

PREDICTION = "(prediction)"  # no field can have this name
MIN_ROWS = 200
THRESHOLD = 0.2
LEAST_IMPACT = 1 / 3  # as when a field that carries a ninth of the score's variance goes dead
_DRAWS = 40
_QUANTILES = (np.arange(200) + 0.5) / 200


class Distribution(Frozen):
    """Bin `i` holds values above edge `i - 1` up to edge `i`; the last bin holds the gaps."""

    edges: tuple[float, ...]
    labels: tuple[str, ...]
    counts: tuple[int, ...]
    watched: bool = True
    """False for what orders the rows in time, which moves on without anything having changed."""
    effects: tuple[tuple[float, float], ...] | None = None
    """The mean and standard deviation of the field's effect in each bin, over that of the score. From format 4."""

    @property
    def leaning(self) -> float:
        """The variance of the field's effect over that of the score, or infinity if that is not known."""
        if self.effects is None:
            return math.inf
        return float(np.average(np.square(self.effects).sum(axis=1), weights=self.counts))


class Binner:
    """Counts several columns at once, each in its own bins."""

    def __init__(self, edges: Sequence[Sequence[float]]) -> None:
        # NaN sorts after infinity, so one sort counts the gaps too.
        self._ends = [np.array([*own, math.inf, math.nan]) for own in edges]
        self._later_starts = np.cumsum([len(ends) for ends in self._ends])[:-1]

    def count(self, columns: Floats) -> Indices:
        """All the columns' counts, end to end. Sorts `columns`, which is `[columns, rows]`, in place."""
        columns.sort()
        running_totals = [own.searchsorted(ends, "right") for own, ends in zip(columns, self._ends, strict=True)]
        counts = np.concatenate(running_totals)
        counts[1:] -= counts[:-1]
        counts[self._later_starts] += columns.shape[1]
        return counts


def count_bins(edges: Sequence[float], values: Floats) -> list[int]:
    return list(Binner([edges]).count(np.array([values])).tolist())


def bin_positions(edges: Sequence[float], values: Floats) -> Indices:
    return np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))


def impact(training: Distribution, live: Sequence[int]) -> float | None:
    """How far a field's shift moves its effects, in standard deviations of the score: their Wasserstein distance."""
    if training.effects is None or not sum(live):
        return None
    means, spreads = np.array(training.effects).T
    points = np.concatenate([means - spreads, means + spreads])
    before, now = (
        np.quantile(points, _QUANTILES, weights=np.tile(counts, 2), method="inverted_cdf")
        for counts in (training.counts, live)
    )
    return float(np.sqrt(np.square(now - before).mean()))


def stability_index(training: Distribution, live: Sequence[int]) -> float:
    """The textbook one, noise and all."""
    before, now = np.array(training.counts), np.array(live)
    used = before + now > 0
    return float(_stability_index(before[used], now[used]))


def compare(training: Distribution, live: Sequence[int]) -> dict[str, Any]:
    """The population stability index, less what sampling noise alone would give."""
    before = np.array(training.counts)
    now = np.array(live)
    used = before + now > 0
    shares_before = before / before.sum()
    shares_now = now / max(now.sum(), 1)
    bins = []
    for position in np.flatnonzero(used).tolist():
        label = training.labels[position]
        bins.append({"label": label, "training": shares_before[position], "live": shares_now[position]})
    if not training.watched:
        return {"status": "not watched", "psi": None, "bins": bins}
    if now.sum() < MIN_ROWS:
        return {"status": "too few rows", "psi": None, "bins": bins}
    excess = stability_index(training, live) - _noise(before[used], now[used])
    psi = max(0.0, float(excess))
    return {"status": "drift" if psi > THRESHOLD else "stable", "psi": psi, "bins": bins}


def _stability_index(before: Indices, now: Indices) -> Floats:
    """From counts `[..., bins]` to `[...]`."""
    old = _smoothed_shares(before)
    new = _smoothed_shares(now)
    index: Floats = ((new - old) * np.log(new / old)).sum(axis=-1)
    return index


def _smoothed_shares(counts: Indices) -> Floats:
    """Half a row is added to each bin, so that an empty one keeps the index finite."""
    smoothed = counts + 0.5
    shares: Floats = smoothed / smoothed.sum(axis=-1, keepdims=True)
    return shares


def _noise(before: Indices, now: Indices) -> float:
    """The mean index of two samples of these sizes from one population.

    It is drawn rather than derived: the textbook formula is far too high where bins hold a few rows each.
    """
    shares = (before + now) / (before + now).sum()
    generator = np.random.default_rng(0)
    samples = [generator.multinomial(counts.sum(), shares, _DRAWS) for counts in (before, now)]
    return float(_stability_index(*samples).mean())
