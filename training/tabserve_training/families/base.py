"""What the training half of every family provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from tabserve.common.arrays import Floats
from tabserve.common.errors import TabserveError
from tabserve.common.scale import Scale
from tabserve.families.base import Family
from tabserve.families.outcomes import Outcomes

Estimator = Any
"""One of scikit-learn's."""
Ops = Any
"""`keras.ops`, which the network hands in, so that no other learner loads TensorFlow."""
Tensor = Any


class Diverged(TabserveError):
    def __init__(self) -> None:
        super().__init__("Training diverged: the loss stopped being finite. Lower the learning rate or scale the data.")


@dataclass(frozen=True)
class Evidence:
    """What a fit is calibrated on."""

    held_out: Outcomes
    held_out_scores: Floats
    """`[rows, scores]`, from members that never learned from those rows."""
    known: Outcomes
    """All the rows of the fit."""
    known_scores: Callable[[], Floats]
    """Computes the served model's scores for `known`."""
    scale: Scale
    balance: bool = False
    """Whether the recipe asks for the training rows to add up to their total, where a family leaves that open."""
    is_printed: bool = False
    """Whether the model is a printed table, whose cells must add up to its answer."""
    keeps_slope: bool = False
    """Whether the scores may only be shifted."""


@dataclass(frozen=True)
class Baselines:
    """The family's own baselines, not yet fitted."""

    constant: Estimator
    linear: Estimator
    boosting: Estimator


class Objective(ABC):
    has_error_score: ClassVar[bool] = False
    """Whether the scores end with one more, the log of the expected error."""
    scales_target: ClassVar[bool] = False
    """Whether the recipe's target scaler applies."""
    saturation: ClassVar[float | None] = None
    """The score past which Keras clips a probability, where a network's loss is not taken from logits."""
    has_heavy_tail: ClassVar[bool] = False
    """Whether a few outcomes may be so large that they would decide a fit. Only for a log link."""
    has_dispersion: ClassVar[bool] = True
    """Whether the outcomes' variance is estimated. A class's follows from its probability."""
    worse_way = 0
    """The sign of a change of score that harms the customer, for a price or a decision. Only those get guesses."""

    def __init__(self, family: Family) -> None:
        self.family = family

    def normalise(self, targets: Floats, weights: Floats) -> Floats:
        """The scaled targets as learners get them. Calibration must undo any change."""
        return targets

    def softened(self, targets: Floats, weights: Floats) -> Floats:
        """The targets, moved off any value that would draw a score toward infinity."""
        return targets

    @abstractmethod
    def constant(self, targets: Floats, weights: Floats) -> Floats:
        """The best scores that ignore the inputs, without an error score."""

    @abstractmethod
    def loss(self, ops: Ops, scores: Tensor, targets: Tensor) -> Tensor:
        """From `[..., rows, scores]` and `[..., rows]` to `[..., rows]`."""

    @abstractmethod
    def loss_with_gradient(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """`loss` in NumPy, `[rows]`, and its gradient `[rows, scores]`. The scores have no error_score."""

    def one_at_a_time(self, targets: Floats) -> list[tuple[Objective, Floats]]:
        """For each score, the objective and the targets that fit it alone."""
        return [(self, targets)]

    def derivatives(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """The log likelihood's slope and expected curvature, for one score. Each array is `[rows]`."""
        raise NotImplementedError

    @property
    @abstractmethod
    def tree_loss(self) -> str:
        """CatBoost's name for the loss. Its raw outputs are the family's scores."""

    def error_loss(self, ops: Ops, scores: Tensor, targets: Tensor) -> Tensor:
        """As `loss`, but it trains only the error score."""
        return ops.zeros_like(targets)

    @abstractmethod
    def calibrate(self, evidence: Evidence) -> dict[str, Any]:
        """What the serving half's `link` takes."""

    def interval_scale(self, amounts: Floats) -> Floats:
        """Elementwise, to the scale on which an interval's reach is measured."""
        return amounts

    def widened(self, calibration: dict[str, Any], factor: float) -> dict[str, Any]:
        """The same with intervals that reach so many times as far, where answers have any."""
        return calibration

    @abstractmethod
    def baselines(self) -> Baselines: ...

    def boosting_penalty(self, rates: Floats, weights: Floats) -> float:
        """The L2 penalty that the boosting baseline needs to stay stable on these outcomes."""
        return 0.0

    @abstractmethod
    def baseline_expected(self, baseline: Estimator, columns: Floats, exposure: Floats) -> Floats:
        """A fitted baseline's answers, in the form of `Family.expected`."""

    def self_check_tolerance(self, answers: Floats, outcomes: Outcomes) -> float:
        """How far the serving half may be from the training libraries' uncalibrated `answers`."""
        return 1e-3 * max(1.0, float(abs(answers).max()))
