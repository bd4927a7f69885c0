"""Everything that decides an answer, apart from the tensors."""

from __future__ import annotations

from typing import Any

from tabserve.common.frozen import Frozen
from tabserve.common.scale import Scale
from tabserve.families.target import Target
from tabserve.fields.field import Field
from tabserve.model.blend import Component
from tabserve.model.encoding import Step
from tabserve.model.unusual import Usual


class Pipeline(Frozen):
    features: tuple[Step, ...]
    blend: tuple[Component, ...]
    error_model: Component | None = None
    """What sizes the intervals of a blend whose learners do not."""
    target_scale: Scale = Scale()
    calibration: dict[str, Any]
    """Its keys are the family's."""


class Definition(Frozen):
    fields: tuple[Field, ...]
    target: Target
    pipeline: Pipeline
    baseline: tuple[float, ...]
    """The typical row. Reasons are measured from it, unless the tensors summarise the approved applicants."""
    usual: Usual | None = None

    @property
    def inputs(self) -> list[Field]:
        return [field for field in self.fields if field.role == "input"]
