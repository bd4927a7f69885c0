"""What the families of classes share: calibrated probabilities, and the class that they choose."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.frozen import Frozen
from tabserve.common.scale import ClipBounds, Scale
from tabserve.families import metrics
from tabserve.families.base import Family
from tabserve.families.outcomes import Outcomes
from tabserve.families.shape import Columns, Shape, Slot
from tabserve.families.target import Target
from tabserve.fields.field import Field

_DECIMALS = 10
_LEAST_PROBABILITY = 1e-10


class Classes(Family):
    deciding_metric = "log_loss"

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.probability_columns = [f"probability_{label}" for label in target.labels]

    @abstractmethod
    def probabilities(self, logits: Floats) -> Floats:
        """`[rows, classes]`, from the learners' scores."""

    @abstractmethod
    def choose(self, probabilities: Floats) -> Indices:
        """`[rows]`: the position of each row's answer."""

    @abstractmethod
    def watched(self, probabilities: Floats) -> Indices:
        """`[rows]`: the class whose probability is explained, and checked for calibration."""

    @property
    def shape(self) -> Shape:
        labels = self.target.labels
        shares: Shape = {}
        for label, column in zip(labels, self.probability_columns, strict=True):
            shares[label] = Slot(column, min=0, max=1)
        return {"prediction": Slot("prediction", tuple(labels)), "probabilities": shares}

    @property
    def field(self) -> Field:
        target = self.target
        described = target.model_dump(include={"column", "unit", "description"})
        return Field(name=target.column, type="category", categories=target.classes, **described)

    def link(self, calibration: Mapping[str, Any], scale: Scale) -> LogitLink:
        return LogitLink(self, ProbabilityCalibration.model_validate(calibration))

    def expected(self, columns: Columns) -> Floats:
        return np.column_stack([columns[name] for name in self.probability_columns])

    def foreseen(self, outcomes: Outcomes) -> Floats:
        certain: Floats = np.eye(len(self.target.classes))[outcomes.y.astype(int)]
        return certain

    def row_losses(self, outcomes: Outcomes, expected: Floats) -> Floats:
        given = expected[np.arange(len(outcomes)), outcomes.y.astype(int)]
        losses: Floats = -np.log(np.maximum(given, _LEAST_PROBABILITY))
        return losses

    def claims(self, outcomes: Outcomes, probabilities: Floats) -> tuple[Floats, Floats]:
        """`[rows]` each: the watched class's probability, and 1 where it came true."""
        watched = self.watched(probabilities)
        claimed = probabilities[np.arange(len(outcomes)), watched]
        return claimed, (watched == outcomes.y).astype(float)

    def measure(self, outcomes: Outcomes, expected: Floats) -> dict[str, float]:
        weight = outcomes.weight
        claimed, came_true = self.claims(outcomes, expected)
        return {
            "accuracy": metrics.mean(self.choose(expected) == outcomes.y, weight),
            "auc": _mean_area(outcomes, expected),
            "log_loss": metrics.mean(self.row_losses(outcomes, expected), weight),
            "calibration_error": metrics.calibration_error(claimed, came_true, weight),
        }


def _mean_area(outcomes: Outcomes, probabilities: Floats) -> float:
    """Each class that occurs against the rest."""
    present = np.unique(outcomes.y).astype(int)
    if len(present) < 2:
        return 0.5
    areas = []
    for position in present:
        is_member = outcomes.y == position
        areas.append(metrics.area_under_roc(is_member, probabilities[:, position], outcomes.weight))
    return float(np.mean(areas))


def softmax(logits: Floats) -> Floats:
    """`[rows, classes]` in and out."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares


class ProbabilityCalibration(Frozen):
    model_config = Scale.model_config

    slope: float = 1.0
    intercept: float = 0.0
    clip_bounds: ClipBounds = None
    """Of a binary model's logit."""


class LogitLink:
    last_digit = 10.0**-_DECIMALS

    def __init__(self, family: Classes, calibration: ProbabilityCalibration) -> None:
        self._family = family
        self._calibration = calibration
        self._labels = np.array(family.target.labels, dtype=object)

    def expected(self, scores: Floats) -> Floats:
        logits = scores * self._calibration.slope + self._calibration.intercept
        if bounds := self._calibration.clip_bounds:
            logits = np.minimum(np.maximum(logits, bounds[0]), bounds[1])
        return self._family.probabilities(logits).round(_DECIMALS)

    def columns(self, scores: Floats, exposure: Floats | None) -> Columns:
        probabilities = self.expected(scores)
        columns: Columns = {"prediction": self._labels[self._family.choose(probabilities)]}
        columns.update(zip(self._family.probability_columns, probabilities.T, strict=True))
        return columns
