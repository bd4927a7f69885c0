"""What the training half of every learner provides."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.common.summary_table import SummaryTable
from tabserve_training.charts.canvas import Chart
from tabserve_training.families.base import Objective
from tabserve_training.samples.sample import Sample
from tabserve_training.selection.information import Information
from tabserve_training.spec.recipes import ScalerKind

Advance = Callable[[float], None]
"""Hears what share of the work is done."""


@dataclass(frozen=True)
class LearnerSummary:
    """A learner's part of the report."""

    summary: str
    summary_tables: Sequence[SummaryTable] = ()
    charts: Sequence[Chart] = ()


@dataclass(frozen=True)
class Trained:
    settings: dict[str, Any]
    tensors: Tensors
    """With `settings`, what the serving half is built from."""
    held_out_scores: Floats
    """`[validation rows, scores]`, each from members that never learned from the row."""
    reference: Callable[[Floats], Floats]
    """The training library's own scores for encoded columns, which the serving half must repeat."""
    summarise: Callable[[Trained], LearnerSummary]
    """Takes the calibration fit that was validated in its place, or else itself."""
    with_calibration: Callable[[Mapping[str, Any]], Trained] | None = None
    """For a learner that, when it stands alone, takes the link's calibration into what it prints."""
    keeps_slope: bool = False
    """Whether its scores are on a stated scale, which calibration may shift but not stretch."""


class LearnerSettings(Frozen):
    """A learner's own keys in a recipe."""

    @property
    def is_off(self) -> bool:
        """Whether they leave nothing to fit."""
        return False

    @property
    def needs_holdout(self) -> bool:
        return True

    @property
    def most_parts(self) -> int:
        """How many different parts of the rows it can hold out."""
        return 8


Settings = TypeVar("Settings", bound=LearnerSettings)


@dataclass(frozen=True)
class Trainer(Generic[Settings]):
    """A learner as recipes know it. Each is also a built-in recipe, in which it stands alone."""

    description: str
    settings: type[Settings]
    train: Callable[[Sequence[Sample], Settings, Objective, Advance], list[Trained]]
    """Fits the learner to each sample."""
    usual_weight: float
    """In a blend, before held-out rows say otherwise."""
    effort: float
    """Its rough share of the training time."""
    most_weight: Callable[[Information, Objective], float] = lambda information, objective: 1.0
    """In a blend, where a recipe has it only if it suits. With next to none it is not fitted."""
    sized: Callable[[int], dict[str, Any]] = lambda rows: {}
    """Its settings in the built-in recipes, for a table of so many rows."""
    input_scaler: ScalerKind = "robust"
    target_scaler: ScalerKind = "standard"
    printable: bool = False
    """The three that it has when it stands alone."""
    is_additive: bool = False
    """Whether it is a sum of effects of one or two columns each."""
    libraries: tuple[str, ...] = ()
    """The modules whose versions a bundle records."""
