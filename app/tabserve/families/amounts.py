"""What the families of numbers share: a prediction with an interval around it."""

from __future__ import annotations

import math

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.families import metrics
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family, Focus
from tabserve.families.outcomes import Outcomes
from tabserve.families.shape import Columns, Shape, Slot
from tabserve.fields.field import Field

LEVEL = 0.9
_DIGITS = 8
_PREDICTION = Focus("prediction")


def precision_for(size: float) -> float:
    """Answers of about this size are multiples of one over the result.

    Rounding far below the model's precision hides the last-bit noise of batched arithmetic.
    """
    return float(10.0 ** (_DIGITS - math.floor(math.log10(size))))


class Amounts(Family):
    task = "regression"

    @property
    def shape(self) -> Shape:
        interval: Shape = {"lower": Slot("lower"), "upper": Slot("upper"), "level": LEVEL}
        rate: Shape = {"rate": Slot("rate")} if self.target.exposure else {}
        return {"prediction": Slot("prediction"), **rate, "unit": self.target.unit, "interval": interval}

    @property
    def field(self) -> Field:
        target = self.target
        described = target.model_dump(include={"column", "unit", "description", "min", "max"})
        return Field(name=target.column, type="number", **described)

    def impossible(self, y: Floats) -> Mask:
        """`[rows]`: the outcomes that this family cannot have."""
        return np.zeros(len(y), dtype=bool)

    def expected(self, columns: Columns) -> Floats:
        return columns["prediction"]

    def focus(self, columns: Columns) -> list[Focus]:
        return [_PREDICTION] * len(columns["prediction"])

    def monitored(self, columns: Columns) -> Floats:
        # The rate, since quotes for a whole year are no drift from policies that ran for part of one.
        return columns["rate" if self.target.exposure else "prediction"]

    def measure(self, outcomes: Outcomes, expected: Floats) -> dict[str, float]:
        errors = expected - outcomes.y
        return {
            "mae": metrics.mean(np.abs(errors), outcomes.weight),
            "rmse": math.sqrt(metrics.mean(np.square(errors), outcomes.weight)),
            "r2": metrics.r_squared(outcomes.y, expected, outcomes.weight),
        }

    def backtest(self, outcomes: Outcomes, columns: Columns) -> Backtest:
        inside = (columns["lower"] <= outcomes.y) & (outcomes.y <= columns["upper"])
        return Backtest(outcomes, columns["prediction"], inside.astype(float))
