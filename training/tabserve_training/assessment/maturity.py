"""Outcomes arrive late: a case that has not gone wrong yet is not a good one."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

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
from tabserve_training.assessment.calibration import FEWEST_EVENTS, Bands

USUAL_WINDOW = 12
_CLEAR_FALL = 3.0  # standard errors
_LEAST_SHORTFALL = 0.1
_FAR_MORE = 1.5
_MOST_STRAYS = 0.01  # of the dates
_LONGEST_GAP = 31  # days


@dataclass(frozen=True)
class Maturity:
    window: int
    """The months that an outcome takes to be known."""
    as_of: date

    def __post_init__(self) -> None:
        if self.as_of > date.today() + timedelta(1):  # it is tomorrow somewhere
            raise TabserveError(f"--as-of is the day up to which outcomes are known, and {self.as_of} is yet to come.")

    def of(self, day: pl.Expr) -> pl.Expr:
        return day.dt.offset_by(f"{self.window}mo") <= self.as_of if self.window else day.is_not_null()


class Reach:
    """How far some dates go. A stray one beyond the rest may be mistyped, and must not make young cases mature."""

    def __init__(self) -> None:
        self._counts: Counter[date] = Counter()

    def add(self, days: pl.Series) -> None:
        past = days.filter(days.is_between(date.min, date.today()))
        self._counts.update(dict(past.value_counts().iter_rows()))

    def last_day(self) -> date | None:
        days = sorted(self._counts)
        if not days:
            return None
        total = self._counts.total()
        running = np.cumsum([self._counts[day] for day in days])
        last, *later = days[np.searchsorted(running, total - math.ceil(_MOST_STRAYS * total)) :]
        for day in later:
            if (day - last).days <= _LONGEST_GAP:
                last = day
        return last


def waits_for_outcomes(family: Family) -> bool:
    """Whether no news is an outcome too, as no default and no claim are. That takes time to know."""
    return isinstance(family, Binary | Poisson | Tweedie)


def lacks_good_cases(bands: Bands) -> bool:
    """Whether every case went wrong, as in a list of defaults or of claims, where the model expects far fewer to."""
    is_all = bands.cases.sum() == bands.events.sum() >= FEWEST_EVENTS
    return bool(waits_for_outcomes(bands.family) and is_all and bands.actual.sum() > _FAR_MORE * bands.expected.sum())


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
            reach = Reach()
            for batch in table.batches():
                reach.add(self._days(self._column.check(batch))["day"])
            as_of = reach.last_day() or date.min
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
