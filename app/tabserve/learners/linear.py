"""A sum of one effect for each column."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.learners.pieces import Pieces


class Linear:
    """A number's effect is a weighted sum of its pieces, and a category's is a row of a table."""

    def __init__(self, settings: Mapping[str, Any], tensors: Tensors) -> None:
        self._pieces = Pieces(tensors, "pieces")
        self._kernel = tensors["pieces.kernel"].astype(np.float64)
        self._categories = tensors["categories.source"].astype(np.intp)
        self._first_levels = tensors["categories.first"].astype(np.intp)
        self._effects = tensors["categories.effects"].astype(np.float64)
        self._bias = tensors["bias"].astype(np.float64)
        self.cost = self._kernel.size + len(self._categories) * len(self._bias)

    def __call__(self, columns: Floats) -> Floats:
        scores: Floats = self._pieces(columns) @ self._kernel
        scores += self._bias
        if len(self._categories):
            levels = columns.take(self._categories, axis=1).astype(np.intp)
            levels += self._first_levels
            scores += np.add.reduce(self._effects.take(levels, axis=0), axis=1)
        return scores
