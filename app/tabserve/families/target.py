"""What a model predicts."""

from __future__ import annotations

from typing import Literal

from tabserve.common.frozen import Frozen
from tabserve.fields.field import Level

Task = Literal["regression", "binary", "multiclass"]


class Target(Frozen):
    column: str
    family: str
    power: float | None = None
    """Of a Tweedie target."""
    exposure: str | None = None
    """The field that the prediction is proportional to."""
    offset: str | None = None
    """The input that multiplies the prediction, and that no learner sees."""
    cap: float | None = None
    """Large losses were fitted up to here."""
    blank_is_zero: bool = False
    unit: str | None = None
    description: str | None = None
    min: float | None = None
    max: float | None = None
    classes: tuple[Level, ...] = ()
    """A binary target lists its positive class second."""
    threshold: float = 0.5
    adverse: str | None = None
    """The label of the class that harms the applicant, for a binary target."""

    @property
    def labels(self) -> list[str]:
        return [level.label for level in self.classes]
