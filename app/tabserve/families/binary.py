"""One of two classes. The one score of a row is the logit of the second, the positive class."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.base import Focus
from tabserve.families.classes import Classes, softmax
from tabserve.families.shape import Columns
from tabserve.fields.field import Field

POSITIVE = 1


class Binary(Classes):
    task = "binary"

    def describe(self) -> str:
        return f"{super().describe()}, where '{self.target.labels[POSITIVE]}' is the positive class"

    def promise(self) -> str:
        positive = self.target.labels[POSITIVE]
        rule = f"The answer is “{positive}” when its probability is at least {self.target.threshold:g}."
        return f"{super().promise()} {rule}"

    @property
    def shown(self) -> dict[int, str]:
        return {POSITIVE: self.target.labels[POSITIVE]}

    def probabilities(self, logits: Floats) -> Floats:
        return softmax(np.concatenate([np.zeros_like(logits), logits], axis=1))

    def choose(self, probabilities: Floats) -> Indices:
        return (probabilities[:, POSITIVE] >= self.target.threshold).astype(np.intp)

    def watched(self, probabilities: Floats) -> Indices:
        return np.full(len(probabilities), POSITIVE)

    def focus(self, columns: Columns) -> list[Focus]:
        column = self.probability_columns[POSITIVE]
        by_class = [Focus(column, POSITIVE, toward) for toward in (-1, 1)]
        return [by_class[chosen] for chosen in self.choose(self.expected(columns))]

    def monitored(self, columns: Columns) -> Floats:
        return columns[self.probability_columns[POSITIVE]]

    @property
    def monitored_field(self) -> Field:
        return Field(name="probability", column="probability", type="number")
