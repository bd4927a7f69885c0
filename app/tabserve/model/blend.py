"""The weighted sum of a model's learners."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.learners import LEARNERS


class Ingredient(Frozen):
    """One learner of a blend. The names of its tensors begin with its own and a dot."""

    learner: str
    weight: float
    settings: dict[str, Any]

    def own(self, tensors: Tensors) -> Tensors:
        prefix = f"{self.learner}."
        return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


class Blend:
    def __init__(self, ingredients: Sequence[Ingredient], tensors: Tensors) -> None:
        self._weights = [ingredient.weight for ingredient in ingredients]
        self._learners = [LEARNERS[each.learner](each.settings, each.own(tensors)) for each in ingredients]
        self.cost = sum(learner.cost for learner in self._learners)

    def __call__(self, columns: Floats) -> Floats:
        """From encoded columns `[rows, columns]` to scores `[rows, scores]`."""
        if len(self._learners) == 1:
            return self._learners[0](columns)
        parts = [weight * learner(columns) for weight, learner in zip(self._weights, self._learners, strict=True)]
        return sum(parts[1:], parts[0])
