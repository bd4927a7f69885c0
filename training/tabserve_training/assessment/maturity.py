"""Outcomes arrive late: a case that has not gone wrong yet is not a good one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats
from tabserve.common.errors import Problem, TabserveError
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.tweedie import Poisson, Tweedie
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.store.stored import StoredModel
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.table import Table
from tabserve.tables.scoring.checking import CheckedTable
from tabserve_training.assessment.calibration import Bands

USUAL_WINDOW = 12
_CLEAR_FALL = 3.0  # standard errors
_LEAST_SHORTFALL = 0.1


@dataclass(frozen=True)
class Maturity:
    window: int
    """The months that an outcome takes to be known."""
    as_of: date

    def of(self, day: pl.Expr) -> pl.Expr:
        return day.dt.offset_by(f"{self.window}mo") <= self.as_of if self.window else day.is_not_null()


def waits_for_outcomes(family: Family) -> bool:
    """Whether no news is an outcome too, as no default and no claim are. That takes time to know."""
    return isinstance(family, Binary | Poisson | Tweedie)


class AgeColumn:
    """The date of each row of a table, by which the young ones are left out."""

    def __init__(self, model: StoredModel, table: Table, column: str | None, window: int, as_of: date | None) -> None:
        dates = [field for field in model.inputs if field.type == "date"]
        own = next(
            (field for field in dates if column in (field.name, field.column) or (not column and field.is_event)), None
        )
        if not (own or column):
            raise TabserveError("--window needs the date of each decision: name its column with --time.")
        field = own or Field(name=str(column), column=str(column), type="date")
        self._column = CheckedTable([field.model_copy(update={"optional": False, "measured_from": None})], table)
        if as_of is None:  # the outcomes are taken to reach no further than there is a sign of
            lasts = [self._days(self._column.check(batch)).select(pl.max("day")).item() for batch in table.batches()]
            as_of = min(max(filter(None, lasts), default=date.min), date.today())
        self.maturity = Maturity(window, as_of)

    def check(self, batch: Batch) -> Rows:
        checked = self._column.check(batch)
        is_young = self._days(checked).select(~self.maturity.of(pl.col("day"))).to_series()
        problems = [Problem("too_young", (), f"It was too young on {self.maturity.as_of}; --as-of names a later day.")]
        checked.problems |= dict.fromkeys(is_young.arg_true().to_list(), problems)
        return checked

    @staticmethod
    def _days(checked: Rows) -> pl.DataFrame:
        days = checked.values[:, 0].copy()
        days[list(checked.problems)] = np.nan
        return pl.Series("day", days, nan_to_null=True).cast(pl.Int32).cast(pl.Date).to_frame()


def seems_young(family: Family, backtest: Backtest, days: Floats) -> bool:
    """Whether the latest third of the rows falls short of what was expected, and clearly further than the earliest."""
    if not waits_for_outcomes(family) or np.isnan(days).all():
        return False
    early, late = np.nanquantile(days, (1 / 3, 2 / 3))
    thirds = (backtest.take(np.flatnonzero(rows)) for rows in (days <= early, (days >= late) & (days > early)))
    old, new = (Bands.of_backtest(family, third).ratio() for third in thirds)
    if not (old and new):
        return False
    return new.value < 1 - _LEAST_SHORTFALL and old.value - new.value > _CLEAR_FALL * math.hypot(old.error, new.error)
