"""Oblivious trees in NumPy: every node at one depth of a tree asks the same question."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask, Tensors
from tabserve.common.frozen import Frozen
from tabserve.learners.attribution import Attribution
from tabserve.learners.base import BLOCK_ROWS, in_blocks, runs
from tabserve.learners.leaf_effects import column_bits, leaf_effects, mean_leaves
from tabserve.learners.one_hot import OneHot

_BLOCK_ANSWERS = 2**24
_CACHED_LEAVES = 2**17  # looked up at a time
_MANY_ANSWERS = 4000  # for each column: enough to pay for a call of its own
_LOOKUPS = 2**16  # of effects at a time, which then stay in the cache
_STEP_COST = 10  # what one question in one tree is worth in multiply-adds


class Forest(Frozen):
    start: tuple[float, ...]
    """The scores before any tree."""
    unit: float
    """Leaves are whole multiples of this, so their sum is exact in any order."""


class Trees:
    """A question is whether a number is above a threshold, or whether a category is at a level.

    `questions`, `[depth, trees]`, counts the thresholds first and then the levels. The answer at depth `d` is bit `d`
    of a row's position in `leaves`, `[trees, 2 ** depth, scores]`.
    """

    def __init__(self, settings: Mapping[str, Any], tensors: Tensors) -> None:
        forest = Forest.model_validate(settings)
        self._start = np.array(forest.start)
        self._unit = forest.unit
        self._numbers = tensors["thresholds.source"].astype(np.intp)
        self._thresholds = tensors["thresholds.value"].astype(np.float64)[:, None]
        self._levels = OneHot.stored(tensors, "levels.source", "levels.value")
        self._runs = runs(self._numbers)
        self._level_runs = runs(self._levels.source)
        self._questions = tensors["questions"].astype(np.intp)

        depth, trees = self._questions.shape
        self._leaves = tensors["leaves"].reshape(trees * 2**depth, len(self._start))
        self._bits = (2 ** np.arange(depth, dtype=np.uint8))[:, None, None]
        first_leaves = np.arange(trees)[:, None] * 2**depth
        self._first_leaves = first_leaves.astype(np.min_scalar_type(len(self._leaves)))
        self._block = min(BLOCK_ROWS, _BLOCK_ANSWERS // (len(self._numbers) + len(self._levels) + 1) + 1)
        self.cost = _STEP_COST * trees * (depth + len(self._start))

    def __call__(self, columns: Floats) -> Floats:
        return in_blocks(self._forward, columns, self._block)

    def attribution(self, reference: Floats) -> Attribution:
        asked = np.concatenate([self._numbers, self._levels.source])[self._questions]
        depth, trees = asked.shape
        leaves = self._leaves.T.reshape(len(self._start), trees, 2**depth) * self._unit
        reached = self._reached(self._answers(reference), self._questions)
        start = self._start + [mean_leaves(own, asked, reached).sum() for own in leaves]
        table = _EffectTable(leaves, asked, reached, reference.shape[1])

        def effects(columns: Floats, weights: Floats) -> Floats:
            return table(self._reached(self._answers(columns), self._questions), weights)

        return Attribution(start, effects)

    def _forward(self, columns: Floats) -> Floats:
        answers = self._answers(columns)
        count = len(self._first_leaves)
        step = _CACHED_LEAVES // (len(columns) * len(self._start) + 1) + 1
        if step >= count:
            sums = self._sum(answers, self._questions, self._first_leaves)
        else:
            sums = np.zeros((len(columns), len(self._start)), dtype=np.int32)
            for first in range(0, count, step):
                trees = slice(first, first + step)
                sums += self._sum(answers, self._questions[:, trees], self._first_leaves[trees])
        scores: Floats = sums * self._unit
        scores += self._start
        return scores

    def _sum(self, answers: Mask, questions: Indices, first_leaves: Indices) -> Indices:
        """Of some trees' leaves, `[rows, scores]`."""
        positions = self._reached(answers, questions) + first_leaves
        leaves = self._leaves.take(positions, axis=0, mode="wrap")  # the quickest mode; none is out of range
        sums: Indices = np.add.reduce(leaves, dtype=np.int32)
        return sums

    def _reached(self, answers: Mask, questions: Indices) -> Indices:
        """Each row's leaf, `[trees, rows]`."""
        bits = answers.view(np.uint8).take(questions, axis=0)  # [depth, trees, rows]
        bits *= self._bits
        reached: Indices = np.bitwise_or.reduce(bits)
        return reached

    def _answers(self, columns: Floats) -> Mask:
        """`[questions, rows]`. Rows go last, where each of NumPy's loops handles many at a time."""
        count = len(self._numbers)
        if count * len(columns) <= _MANY_ANSWERS * len(self._runs):
            above = columns.T.take(self._numbers, axis=0) > self._thresholds
            return np.concatenate([above, self._levels(columns).T]) if len(self._levels) else above
        answers = np.empty((count + len(self._levels), len(columns)), dtype=bool)
        for column, run in self._runs:
            np.greater(columns[:, column].copy(), self._thresholds[run], out=answers[run])
        for column, run in self._level_runs:
            np.equal(columns[:, column].copy(), self._levels.level[run, None], out=answers[count:][run])
        return answers


class _EffectTable:
    """A line for each column that each tree asks about, with its effect at every leaf, in the order of the columns."""

    def __init__(self, leaves: Floats, asked: Indices, reached: Indices, columns: int) -> None:
        """`leaves` is `[scores, trees, leaves]`."""
        scores, _, count = leaves.shape
        depths, trees = np.nonzero(column_bits(asked))
        order = np.argsort(asked[depths, trees], kind="stable")
        depths, self._trees = depths[order], trees[order]
        self._asked, self._starts = np.unique(asked[depths, self._trees], return_index=True)
        self._columns = columns
        self._lines = (np.arange(len(order)) * count).astype(np.int32)

        # Whole numbers add up the same in any order. No effect is larger than the span of its tree's leaves.
        self._unit = float(np.ptp(leaves, axis=2).sum(axis=1).max()) / 2**30 or 1.0
        self._effects = np.empty((len(order) * count, scores), dtype=np.int32)
        for score, own in enumerate(leaves):
            effects = leaf_effects(own, asked, reached)[depths, self._trees]
            self._effects[:, score] = np.rint(effects.ravel() / self._unit)
        self._block = max(1, _LOOKUPS // max(1, len(order) * scores))

    def __call__(self, reached: Indices, weights: Floats) -> Floats:
        """From `[trees, rows]` and `[rows, k]` to `[rows, columns]`."""
        sums = in_blocks(self._sums, reached.T, self._block)
        effects = np.zeros((len(weights), self._columns))
        effects[:, self._asked] = np.vecdot(sums[:, :, : weights.shape[1]], weights[:, None])
        return effects

    def _sums(self, reached: Indices) -> Floats:
        """From `[rows, trees]` to `[rows, columns that are asked about, scores]`."""
        positions = reached.take(self._trees, axis=1) + self._lines
        found = self._effects.take(positions, axis=0, mode="wrap")
        sums: Floats = np.add.reduceat(found, self._starts, axis=1, dtype=np.int32) * self._unit
        return sums
