"""Everything that decides an answer, apart from the tensors."""

from __future__ import annotations

from typing import Any

import pydantic

from tabserve.common.frozen import Frozen
from tabserve.families.target import Target
from tabserve.fields.field import Field
from tabserve.model.blend import Component
from tabserve.model.encoding import Encoding
from tabserve.model.unusual import Usual


class Pipeline(Frozen):
    encoding: Encoding
    blend: tuple[Component, ...]
    calibration: dict[str, Any]
    """Its keys are the family's."""


class Definition(Frozen):
    fields: tuple[Field, ...]
    target: Target
    pipeline: Pipeline
    baseline: tuple[float, ...]
    """The typical row that reasons are measured from."""
    usual: Usual | None = None
    distance_ranges: dict[str, tuple[float, float]] = pydantic.Field(default_factory=dict)
    """For each date that is measured from the event: the least and most days between them in training."""

    @property
    def inputs(self) -> list[Field]:
        return [field for field in self.fields if field.role == "input"]
