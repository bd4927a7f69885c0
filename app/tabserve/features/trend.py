"""An event later than all of training: learners see the last one, and a tested growth carries the answer on."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.common.frozen import Frozen
from tabserve.features.base import Context, Feature, Fields, Layout, position_of
from tabserve.fields.field import Field
from tabserve.fields.times import YEAR


class TrendSettings(Frozen):
    """Times are inner values of the event: days for a date."""

    field: str
    last: float
    tested: float
    """How far past its own last row a model was judged."""
    growth: float = 0.0
    """Of the answer's logarithm, for each unit of time."""
    reach: float = 0.0
    """How far past the last row the growth goes on."""
    grace: float = 0.0
    """How far past it a date needs no warning, where the model does not follow its passing. From format 4."""

    @property
    def horizon(self) -> float:
        return max(self.tested, self.grace)


class Trend(Feature):
    def __init__(self, settings: Mapping[str, Any], tensors: Tensors, fields: Fields, layout: Layout) -> None:
        self.layout = layout
        self._own = own = TrendSettings.model_validate(settings)
        self._position = position_of(own.field, layout)
        event = fields[own.field]
        why = "long after the last training row" if own.grace > own.tested else "as far ahead as the model was tested"
        message = f"'{event.name}' is after {tested_until(event, own)}, which is {why}."
        self._warning = {"field": event.name, "code": "far_ahead", "message": f"{message} {course(event, own)}"}

    def __call__(self, columns: Floats, context: Context) -> Floats:
        own = self._own
        ahead = columns[:, self._position] - own.last
        context.warnings += [(row, self._warning) for row in np.flatnonzero(ahead > own.horizon).tolist()]
        if own.growth:
            context.factors[own.field] = np.exp(own.growth * ahead.clip(0, own.reach))
        held = columns.copy(order="K")
        held[ahead > 0, self._position] = own.last
        return held


def tested_until(event: Field, trend: TrendSettings) -> str:
    return _shown(event, trend.last + trend.horizon)


def course(event: Field, trend: TrendSettings) -> str:
    """What becomes of an answer after the last row, as a sentence."""
    last = _shown(event, trend.last)
    if not trend.growth:
        return f"The level of answers is held as at {last}."
    period, length = ("a year", YEAR) if event.type == "date" else (f"for each step of '{event.name}'", 1.0)
    change = math.expm1(trend.growth * length)
    end = _shown(event, trend.last + trend.reach)
    return f"From {last} a trend of {change:+.1%} {period} is carried on until {end}, and then held."


def _shown(event: Field, time: float) -> str:
    return str(event.show(math.floor(time) if event.type == "date" else time))
