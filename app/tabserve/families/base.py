"""What every family provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from tabserve.common.arrays import Floats
from tabserve.common.scale import Scale
from tabserve.families.backtest import Backtest
from tabserve.families.outcomes import Outcomes
from tabserve.families.shape import Columns, Shape
from tabserve.families.target import Target, Task
from tabserve.fields.field import Field


@dataclass(frozen=True, slots=True)
class Focus:
    """What the reasons of one row explain."""

    column: str
    output: int = 0
    """The position of that column among those of `Link.expected`."""
    toward: int = 0
    """The sign of the effects that support the answer, or 0 where it has no direction."""
    is_adverse: bool = False


class Link(Protocol):
    """From the learners' scores, `[rows, scores]`, to calibrated answers. `exposure` is `[rows]`."""

    last_digit: float
    """The step that an answer for one unit of exposure is rounded to."""

    def expected(self, scores: Floats) -> Floats:
        """`[rows, 1]` for one unit of exposure, or `[rows, classes]`, as an answer would round them."""

    def columns(self, scores: Floats, exposure: Floats | None) -> Columns:
        """Everything that the family's shape needs."""


class Family(ABC):
    """`expected`, wherever it is an argument, is the prediction `[rows]` or the probabilities `[rows, classes]`."""

    task: ClassVar[Task]
    deciding_metric: ClassVar[str]
    """Decides which model is best; lower is better."""
    has_direction: ClassVar[bool] = True
    """Whether an answer can be said to rise, as a monotone field needs."""
    has_adverse_answers: ClassVar[bool] = False
    has_factors: ClassVar[bool] = False
    """Whether effects multiply, as they do under a log link."""
    side_metrics: ClassVar[tuple[str, ...]] = ()
    """Those that are stored, but say too little of this family to be shown."""
    threshold_metrics: ClassVar[tuple[str, ...]] = ()
    """Those that change with the target's threshold."""

    def __init__(self, target: Target) -> None:
        self.target = target

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    @property
    @abstractmethod
    def field(self) -> Field:
        """The target as a column of a table."""

    @abstractmethod
    def link(self, calibration: Mapping[str, Any], scale: Scale) -> Link: ...

    @abstractmethod
    def expected(self, columns: Columns) -> Floats: ...

    def foreseen(self, outcomes: Outcomes) -> Floats:
        """What a model that knew these outcomes would expect."""
        return outcomes.y

    @abstractmethod
    def focus(self, columns: Columns) -> list[Focus]:
        """One for each row."""

    @abstractmethod
    def monitored(self, columns: Columns) -> Floats:
        """The number, `[rows]`, in which drift of the answers is watched."""

    @property
    def monitored_field(self) -> Field:
        return self.field

    @abstractmethod
    def row_losses(self, outcomes: Outcomes, expected: Floats) -> Floats:
        """`[rows]`, not yet weighted. Their mean under `outcomes.rate_weight` ranks as the deciding metric does."""

    @abstractmethod
    def measure(self, outcomes: Outcomes, expected: Floats) -> dict[str, float]:
        """The family's metrics, by the keys of `METRIC_NAMES`."""

    def backtest(self, outcomes: Outcomes, columns: Columns) -> Backtest:
        return Backtest(outcomes, self.expected(columns))
