"""The `[rating]` section of a spec."""

from __future__ import annotations

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from tabserve.common.frozen import Frozen
from tabserve_training.spec.fields import Edge, Levels, Words

_LARGEST = 1e15
Value = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]


class FixedSpec(Frozen):
    """Its keys are the columns of an exported table."""

    field: Words
    start: Edge | None = Field(None, alias="from")
    below: Edge | None = None
    levels: Levels | None = None
    field_2: Words | None = None
    from_2: Edge | None = None
    below_2: Edge | None = None
    levels_2: Levels | None = None
    factor: Annotated[Value, Field(gt=0)] | None = None
    points: Value | None = None
    amount: Value | None = None
    base: bool = False
    note: Words | None = None

    @property
    def values(self) -> dict[str, float]:
        """By unit."""
        return self.model_dump(include={"factor", "points", "amount"}, exclude_none=True)

    @model_validator(mode="after")
    def _is_one_cell(self) -> Self:
        if len(self.values) != 1:
            raise ValueError("a fixed cell needs one value: its factor, points or amount")
        if not self.field_2 and (self.from_2, self.below_2, self.levels_2) != (None, None, None):
            raise ValueError("from_2, below_2 and levels_2 need field_2")
        if self.base and self.field_2:
            raise ValueError("base is for a cell of a one-way table")
        return self


class PairSpec(Frozen):
    fields: tuple[Words, Words]
    note: Words | None = None


def _as_pair(pair: Any) -> Any:
    return {"fields": pair} if isinstance(pair, list) else pair


class RatingSpec(Frozen):
    pairs: tuple[Annotated[PairSpec, BeforeValidator(_as_pair)], ...] | None = None
    """Without it, training chooses the two-way tables."""
    fixed: tuple[FixedSpec, ...] = ()
