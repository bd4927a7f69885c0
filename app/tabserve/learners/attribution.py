"""How a learner shares its score among its columns, and the arithmetic that all learners use for it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices

_LEAST_STEP = 1e-6
_TINY = 1e-300


@dataclass(frozen=True, slots=True)
class Attribution:
    """A learner's scores, measured from a reference `[points, columns]` whose columns are taken as independent."""

    start: Floats
    """`[scores]`, at the reference."""
    effects: Callable[[Floats, Floats], Floats]
    """From encoded columns `[rows, columns]` and weights `[rows, k]` for the first k scores, to `[rows, columns]`.

    A row's effects add up to the weighted way from `start` to its scores.
    """
    points: float | None = None
    """A scorecard's points for one unit of score."""


Attribute = Callable[[Floats], Attribution]
"""From a reference to the attribution against it."""


def weighted_sum(weights: Sequence[float], parts: Sequence[Attribution]) -> Attribution:
    """That of a blend, over the scores that all its learners have."""
    if len(parts) == 1:
        return parts[0]
    pairs = list(zip(weights, parts, strict=True))
    count = min(len(part.start) for part in parts)
    start = np.sum([weight * part.start[:count] for weight, part in pairs], axis=0)

    def effects(columns: Floats, score_weights: Floats) -> Floats:
        total = np.zeros(columns.shape)
        for weight, part in pairs:
            total += part.effects(columns, weight * score_weights)
        return total

    return Attribution(start, effects)


class Sums:
    """Adds up parts `[rows, parts]` by their owners, into `[rows, count]`."""

    def __init__(self, owners: Indices, count: int) -> None:
        self._order = np.argsort(owners, kind="stable")
        self._owners, self._starts = np.unique(owners[self._order], return_index=True)
        self._count = count

    def __call__(self, parts: Floats) -> Floats:
        if not len(self._owners):
            return np.zeros((len(parts), self._count))
        found: Floats = np.add.reduceat(parts.take(self._order, axis=1), self._starts, axis=1)
        if len(self._owners) == self._count:
            return found
        sums = np.zeros((len(parts), self._count))
        sums[:, self._owners] = found
        return sums


def secant(function: Callable[[Floats], Floats], start: Floats, end: Floats) -> Floats:
    """The mean slope of an elementwise function between two points, or its slope where they meet."""
    step = end - start
    step[np.abs(step) < _LEAST_STEP] = _LEAST_STEP
    return (function(start + step) - function(start)) / step


def through_softmax(start: Floats, end: Floats, gradient: Floats) -> Floats:
    """From slopes in the shares `[rows, classes]` to mean slopes in their logits, as they go from `start` to `end`.

    A share changes by its logarithmic mean times the change of its logarithm, and all those changes add up to zero.
    """
    means = secant(np.exp, np.log(start + _TINY), np.log(end + _TINY))
    own = gradient * means
    back: Floats = own - means * (own.sum(axis=1, keepdims=True) / means.sum(axis=1, keepdims=True))
    return back
