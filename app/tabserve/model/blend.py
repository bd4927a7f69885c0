"""The weighted sum of a model's learners."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.learners import LEARNERS


class Component(Frozen):
    """One learner of a blend. The names of its tensors begin with its own and a dot."""

    learner: str
    weight: float
    difficulty: float | None = None
    """Its weight in the difficulty, where the family has one. It is 0 for a learner without that last score."""
    settings: dict[str, Any]

    def own(self, tensors: Tensors) -> Tensors:
        prefix = f"{self.learner}."
        return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


class Blend:
    def __init__(self, components: Sequence[Component], tensors: Tensors) -> None:
        self._components = components
        self._learners = [LEARNERS[each.learner](each.settings, each.own(tensors)) for each in components]
        self._is_plain = len(components) == 1 and components[0].difficulty != 0
        self._mixing: Floats | None = None
        self.cost = sum(learner.cost for learner in self._learners)

    def __call__(self, columns: Floats) -> Floats:
        """From encoded columns `[rows, columns]` to scores `[rows, scores]`."""
        if self._is_plain:
            return self._learners[0](columns)
        scores = [learner(columns) for learner in self._learners]
        if self._mixing is None:
            self._mixing = _mixing(self._components, scores)
        return np.concatenate(scores, axis=1) @ self._mixing


def mix(components: Sequence[Component], scores: Sequence[Floats]) -> Floats:
    """The blend's scores from each learner's, all `[rows, scores]`."""
    return np.concatenate(scores, axis=1) @ _mixing(components, scores)


def _mixing(components: Sequence[Component], scores: Sequence[Floats]) -> Floats:
    """`[all the learners' scores, the blend's scores]`."""
    blocks = []
    for component, own in zip(components, scores, strict=True):
        count = own.shape[1]
        width = count + (component.difficulty == 0)
        block = component.weight * np.eye(count, width)
        if component.difficulty:
            block[-1, -1] = component.difficulty
        blocks.append(block)
    return np.concatenate(blocks)
