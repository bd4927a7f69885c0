"""One of three or more classes. A row has one score, a logit, for each."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.base import Focus
from tabserve.families.classes import Classes, softmax
from tabserve.families.shape import Columns


class Multiclass(Classes):
    task = "multiclass"
    has_direction = False

    def probabilities(self, logits: Floats) -> Floats:
        return softmax(logits)

    def choose(self, probabilities: Floats) -> Indices:
        return np.asarray(probabilities.argmax(axis=1))

    def watched(self, probabilities: Floats) -> Indices:
        return self.choose(probabilities)

    def focus(self, columns: Columns) -> list[Focus]:
        chosen = self.choose(self.expected(columns)).tolist()
        return [Focus(self.probability_columns[position], position) for position in chosen]

    def monitored(self, columns: Columns) -> Floats:
        return self.choose(self.expected(columns)).astype(float)
