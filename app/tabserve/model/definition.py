"""Everything that decides an answer, apart from the tensors."""

from __future__ import annotations

from typing import Any

from tabserve.common.frozen import Frozen
from tabserve.families.target import Target
from tabserve.fields.field import Field
from tabserve.model.blend import Ingredient
from tabserve.model.encoding import Encoding


class Pipeline(Frozen):
    encoding: Encoding
    blend: tuple[Ingredient, ...]
    calibration: dict[str, Any]
    """Its keys are the family's."""


class Definition(Frozen):
    fields: tuple[Field, ...]
    target: Target
    pipeline: Pipeline
    baseline: tuple[float, ...]
    """The typical row that reasons are measured from."""

    @property
    def inputs(self) -> list[Field]:
        return [field for field in self.fields if field.role == "input"]
