"""What the families of numbers share: a prediction with an interval around it."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.common.figures import figure
from tabserve.families import metrics
from tabserve.families.backtest import BIN_ROWS, Backtest, Cell, Cohorts, SummaryTable, mean_cell, share_cell
from tabserve.families.base import Family, Focus
from tabserve.families.metrics import ranked_bins
from tabserve.families.outcomes import Outcomes
from tabserve.families.shape import Columns, Shape, Slot
from tabserve.families.totals import Totals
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
    quantity = "prediction"
    holds: ClassVar[str] = "numbers"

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

    def describe(self) -> str:
        proportional = f", in proportion to '{self.target.exposure}'" if self.target.exposure else ""
        return f"{self.task}, {self.target.family}{proportional}"

    def impossible(self, y: Floats) -> Mask:
        """`[rows]`: the outcomes that are not what the family `holds`."""
        return np.zeros(len(y), dtype=bool)

    def promise(self) -> str:
        unit = f" in {self.target.unit}" if self.target.unit else ""
        proportional = f", in proportion to {self.target.exposure}" if self.target.exposure else ""
        return f"It predicts {self.target.column}{unit}{proportional}, with a {LEVEL:.0%} interval."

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

    def summarise(self, backtest: Backtest) -> dict[str, Cell]:
        assert backtest.covered is not None
        weight = backtest.outcomes.weight
        errors = backtest.expected - backtest.outcomes.y
        return {
            "Mean actual": mean_cell(backtest.outcomes.y, weight),
            "Mean predicted": mean_cell(backtest.expected, weight),
            "Error (MAE)": mean_cell(abs(errors), weight),
            "Calibration (predicted − actual)": mean_cell(errors, weight),
            "Interval coverage": share_cell(backtest.covered, weight),
        }

    def summary_tables(self, backtest: Backtest, cohorts: Cohorts | None = None) -> list[SummaryTable]:
        return [self.totals(backtest).lift(), _coverage(backtest)]

    def totals(self, backtest: Backtest) -> Totals:
        outcomes = backtest.outcomes
        actual = outcomes.weight * outcomes.y
        expected = outcomes.weight * backtest.expected
        return Totals(actual, expected, outcomes.rate_weight, self.target.exposure is not None)


def _coverage(backtest: Backtest) -> SummaryTable:
    assert backtest.covered is not None
    about = f"How often the {LEVEL:.0%} interval held the actual value, from the lowest predictions to the highest."
    summary_table = SummaryTable("Interval coverage", about, ["Mean prediction", "Rows", "Covered"])
    weight = backtest.outcomes.weight
    for rows in ranked_bins(backtest.expected, 5, BIN_ROWS):
        covered = share_cell(backtest.covered[rows], weight[rows])
        summary_table.add(figure(backtest.expected[rows].mean()), f"{len(rows):,}", covered)
    summary_table.add("All", f"{len(weight):,}", share_cell(backtest.covered, weight))
    return summary_table
