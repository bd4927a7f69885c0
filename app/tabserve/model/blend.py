"""The weighted sum of a model's learners."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors, with_prefix
from tabserve.common.frozen import Frozen
from tabserve.learners import LEARNERS
from tabserve.learners.attribution import Attribution, weighted_sum
from tabserve.learners.base import Learner
from tabserve.learners.rating import Rating

ERROR_MODEL = "error"


class Component(Frozen):
    """One learner of a blend. The names of its tensors begin with its own and a dot."""

    learner: str
    weight: float
    error_weight: float | None = None
    """Its weight in the error score, where the family has one. It is 0 for a learner without that last score."""
    settings: dict[str, Any]


class Blend:
    def __init__(self, components: Sequence[Component], tensors: Tensors, error_model: Component | None = None) -> None:
        """An `error_model` gives the error score where no component does."""
        self._components = components
        self._learners = [_learner(each, with_prefix(tensors, each.learner)) for each in components]
        self._is_plain = len(components) == 1 and components[0].error_weight != 0
        self._mixing: Floats | None = None
        self.cost = sum(learner.cost for learner in self._learners)
        self._error_model = None
        if error_model is not None:
            self._error_model = _learner(error_model, with_prefix(tensors, ERROR_MODEL))
            self.cost += self._error_model.cost

    def __call__(self, columns: Floats) -> Floats:
        """From encoded columns `[rows, columns]` to scores `[rows, scores]`."""
        if self._is_plain:
            return self._learners[0](columns)
        scores = [learner(columns) for learner in self._learners]
        if self._mixing is None:
            self._mixing = _mixing(self._components, scores)
        blended: Floats = np.concatenate(scores, axis=1) @ self._mixing
        if self._error_model is not None:
            blended[:, -1:] = self._error_model(columns)
        return blended

    @property
    def quoted(self) -> Rating | None:
        """The rating table, if it is the whole model and its answers quote its cells."""
        first = self._learners[0]
        return first if isinstance(first, Rating) and first.tariff.quotes_cells else None

    def attribution(self, reference: Floats) -> Attribution:
        weights = [component.weight for component in self._components]
        return weighted_sum(weights, [learner.attribution(reference) for learner in self._learners])


def _learner(component: Component, own_tensors: Tensors) -> Learner:
    return LEARNERS[component.learner](component.settings, own_tensors)


def mix(components: Sequence[Component], scores: Sequence[Floats]) -> Floats:
    """The blend's scores from each learner's, all `[rows, scores]`."""
    return np.concatenate(scores, axis=1) @ _mixing(components, scores)


def _mixing(components: Sequence[Component], scores: Sequence[Floats]) -> Floats:
    """`[all the learners' scores, the blend's scores]`."""
    blocks = []
    for component, own in zip(components, scores, strict=True):
        count = own.shape[1]
        width = count + (component.error_weight == 0)
        block = component.weight * np.eye(count, width)
        if component.error_weight:
            block[-1, -1] = component.error_weight
        blocks.append(block)
    return np.concatenate(blocks)
