"""One of two classes. The one score of a row is the logit of the second, the positive class."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.names import fold
from tabserve.families.base import Focus
from tabserve.families.classes import Classes, softmax
from tabserve.families.shape import Columns, Shape
from tabserve.fields.field import Field

POSITIVE = 1
_FAVOURABLE = frozenset({"approved", "approve", "accepted", "accept", "granted", "good", "paid", "repaid"})


def likely_adverse(rarer: str, commoner: str) -> str:
    """Of two labels the rarer, unless that plainly names the good outcome."""
    return commoner if fold(rarer) in _FAVOURABLE else rarer


class Binary(Classes):
    task = "binary"
    has_adverse_answers = True
    threshold_metrics = ("accuracy",)
    side_metrics = ("accuracy",)

    @property
    def shape(self) -> Shape:
        return super().shape | {"threshold": self.target.threshold}

    @property
    def adverse(self) -> int:
        """The position of the adverse class."""
        return self.target.labels.index(self.target.adverse) if self.target.adverse else POSITIVE

    def probabilities(self, logits: Floats) -> Floats:
        # Column by column in memory, since NumPy is slow along rows of two.
        return softmax(np.concatenate([np.zeros_like(logits.T), logits.T]).T)

    def choose(self, probabilities: Floats) -> Indices:
        return (probabilities[:, POSITIVE] >= self.target.threshold).astype(np.intp)

    def watched(self, probabilities: Floats) -> Indices:
        return np.full(len(probabilities), self.adverse)

    def focus(self, columns: Columns) -> list[Focus]:
        column = self.probability_columns[POSITIVE]
        by_class = []
        for label, toward in zip(self.target.labels, (-1, 1), strict=True):
            by_class.append(Focus(column, POSITIVE, toward, is_adverse=label == self.target.adverse))
        return [by_class[chosen] for chosen in self.choose(self.expected(columns))]

    def monitored(self, columns: Columns) -> Floats:
        return columns[self.probability_columns[POSITIVE]]

    @property
    def monitored_field(self) -> Field:
        return Field(name="probability", column="probability", type="number")
