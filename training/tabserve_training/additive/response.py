"""One outcome as the solver takes it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve_training.families.base import Objective


@dataclass(frozen=True)
class Response:
    """Every array is `[rows]`."""

    objective: Objective
    targets: Floats
    weights: Floats
    groups: Indices | None = None
    """Rows that share a number here share their luck."""
    centre: float = 0.0
    unit: float = 1.0
    """The family's score is `centre + unit * score`. Under the identity link the solver's has a variance of 1."""

    @classmethod
    def each_of(cls, objective: Objective, targets: Floats, weights: Floats, groups: Indices | None) -> list[Response]:
        """One for each of the family's scores."""
        if objective.scales_target:
            centre, unit = float(targets.mean()), float(targets.std()) or 1.0
            return [cls(objective, (targets - centre) / unit, weights, groups, centre, unit)]
        return [cls(own, outcome, weights, groups) for own, outcome in objective.one_at_a_time(targets)]

    def take(self, rows: Indices) -> Response:
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, targets=self.targets[rows], weights=self.weights[rows], groups=groups)

    def constant(self) -> float:
        return float(self.objective.constant(self.targets, self.weights)[0])

    def constant_scores(self) -> Floats:
        return np.full(len(self.targets), self.constant())

    def losses(self, scores: Floats) -> Floats:
        return self.weights * self.objective.loss_with_gradient(scores[:, None], self.targets)[0]

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The log likelihood's slope and expected curvature for each row, before dividing by the dispersion."""
        slopes, curvatures = self.objective.derivatives(scores, self.targets)
        return self.weights * slopes, self.weights * curvatures

    def by_group(self, values: Floats) -> Floats:
        return values if self.groups is None else np.bincount(self.groups, values).astype(float)
