"""A sum of one effect for each column."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.learners.attribution import Attribution, Sums
from tabserve.learners.base import BLOCK_ROWS, in_blocks
from tabserve.learners.pieces import Pieces


class Linear:
    """A number's effect is a weighted sum of its pieces, and a category's is a row of a table."""

    def __init__(self, settings: Mapping[str, Any], tensors: Tensors) -> None:
        self._pieces = Pieces(tensors, "pieces")
        self._kernel = tensors["pieces.kernel"].astype(np.float64)
        self._categories = tensors["categories.source"].astype(np.intp)
        self._first_levels = tensors["categories.first"].astype(np.intp)[:, None]
        self._effects = tensors["categories.effects"].astype(np.float64)
        self._bias = tensors["bias"].astype(np.float64)
        self.cost = self._kernel.size + len(self._categories) * len(self._bias)

    def __call__(self, columns: Floats) -> Floats:
        return in_blocks(self._forward, columns, BLOCK_ROWS)

    def _forward(self, columns: Floats) -> Floats:
        scores = self._pieces.times(columns, self._kernel)
        scores += self._bias
        if len(self._categories):
            scores += np.add.reduce(self._level_effects(columns))
        return scores

    def attribution(self, reference: Floats) -> Attribution:
        mean_pieces = self._pieces(reference).mean(axis=0)
        mean_levels = self._level_effects(reference).mean(axis=1, keepdims=True)
        by_column = Sums(np.concatenate([self._pieces.source, self._categories]), reference.shape[1])

        def effects(columns: Floats, weights: Floats) -> Floats:
            count = weights.shape[1]
            of_pieces = (self._pieces(columns) - mean_pieces) * (weights @ self._kernel[:, :count].T)
            changes = self._level_effects(columns) - mean_levels
            of_levels = np.vecdot(changes[:, :, :count], weights).T
            return by_column(np.concatenate([of_pieces, of_levels], axis=1))

        return Attribution(self(reference).mean(axis=0), effects)

    def _level_effects(self, columns: Floats) -> Floats:
        """`[categories, rows, scores]`."""
        levels = columns.T[self._categories].astype(np.intp)
        levels += self._first_levels
        return self._effects.take(levels, axis=0)
