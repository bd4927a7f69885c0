"""The dates between which each row of the policies gives cover, and the row that covers a claim."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.fields.times import EPOCH, YEAR
from tabserve.tables.options import TableError
from tabserve_training.data.claims.keys import NO_MATCH, Codes
from tabserve_training.data.columns import Column
from tabserve_training.data.experience_periods import calendar_years
from tabserve_training.data.kinds import YEARS, stray_error


@dataclass(frozen=True)
class Terms:
    """In days since 1970."""

    starts: Floats
    ends: Floats
    """Infinite for a row that runs until the policy's next one."""
    are_years: bool = False
    """Whether only each row's calendar year is known."""

    @classmethod
    def read(cls, start: Column, end: Column | None) -> Terms:
        if holds_years(start):
            years = (start.numbers - EPOCH.year).astype("datetime64[Y]")
            starts, following = ((years + step).astype("datetime64[D]").astype(float) for step in (0, 1))
            return cls(starts, following - 1, are_years=True)
        starts = read_days(start)
        if len(blanks := np.flatnonzero(np.isnan(starts))):
            raise TableError(f"Every row needs its start, but '{start.name}' is empty on {start.cite_lines(blanks)}.")
        if end is None:
            return cls(starts, np.full(len(starts), np.inf))
        ends = read_days(end)
        if len(reversed_rows := np.flatnonzero(ends < starts)):
            raise TableError(f"'{end.name}' is before '{start.name}': {end.cite(reversed_rows)}.")
        return cls(starts, np.where(calendar_years(ends) < YEARS[1], ends, np.inf))

    def take(self, rows: Indices) -> Terms:
        return Terms(self.starts[rows], self.ends[rows], self.are_years)

    def overlaps(self, codes: Indices) -> tuple[Indices, Indices]:
        """Pairs of rows of one policy. A row may begin on the day that another ends."""
        earlier, later = self._successions(codes)
        is_repeat = (self.starts[earlier] == self.starts[later]) & (self.ends[earlier] == self.ends[later])
        begins_within = (self.starts[later] < self.ends[earlier]) & np.isfinite(self.ends[earlier])
        return earlier[is_repeat | begins_within], later[is_repeat | begins_within]

    def covering(self, codes: Codes, days: Floats) -> Indices:
        """For each claim, the row that began last on or before its day, if that had not ended."""
        first = self.starts.min()
        span = self.starts.max() - first + 2
        order = self._order(codes.of_policies)
        places = codes.of_policies[order] * span + self.starts[order] - first
        asked = codes.of_claims * span + (days - first).clip(-1, span - 2)
        rows = order[(places.searchsorted(asked, "right") - 1).clip(min=0)]
        is_covered = (
            (codes.of_policies[rows] == codes.of_claims) & (self.starts[rows] <= days) & (days <= self.ends[rows])
        )
        return np.where(is_covered, rows, NO_MATCH)

    def closed(self) -> Terms:
        """A row without an end runs for a year."""
        return Terms(self.starts, np.where(np.isinf(self.ends), self.starts + 365, self.ends), self.are_years)

    def within(self, first: float, last: float) -> Terms:
        """A row that has no day from `first` to `last` ends before it starts."""
        return Terms(np.maximum(self.starts, first), np.minimum(self.ends, last), self.are_years)

    def years(self, codes: Indices, first: float = -np.inf, last: float = np.inf) -> Floats:
        """Each row's length, from `first` to `last`. Its end counts as a day of cover unless most rows begin on
        another's end, or run to the day of the month on which they began."""
        earlier, later = self._successions(codes)

        def renewals(ends: Floats) -> int:
            is_anniversary: Mask = _day_of_month(ends) == _day_of_month(self.starts)
            return int(is_anniversary.sum() + (ends[earlier] == self.starts[later]).sum())

        last_day = renewals(self.ends + 1) >= renewals(self.ends)
        days = np.minimum(self.ends + last_day, last + 1) - np.maximum(self.starts, first)
        return np.asarray(days.clip(min=0) / YEAR)

    def _order(self, codes: Indices) -> Indices:
        return np.lexsort((self.ends, self.starts, codes))

    def _successions(self, codes: Indices) -> tuple[Indices, Indices]:
        order = self._order(codes)
        is_same = np.diff(codes[order]) == 0
        return order[:-1][is_same], order[1:][is_same]


def holds_years(column: Column) -> bool:
    sample = column.take(np.arange(0, len(column.lines), len(column.lines) // 200 + 1))
    return all(
        bool(((YEARS[0] <= own.numbers) & (own.numbers <= YEARS[1]) & (own.numbers % 1 == 0)).all())
        for own in (sample, column)
    )


def read_days(column: Column) -> Floats:
    """Whole days, with NaN for a gap."""
    if len(column.strays(column.days)):
        raise stray_error(column, column.days, "dates", "")
    return np.floor(column.days)


def _day_of_month(days: Floats) -> Indices:
    dates = days.astype("datetime64[D]")
    return np.asarray(dates - dates.astype("datetime64[M]"), dtype=int)
