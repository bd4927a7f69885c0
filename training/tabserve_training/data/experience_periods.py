"""The years, or other periods, that a table of claims covers. Each has a level of its own."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import listing
from tabserve.common.names import category_key, natural_order, snake_case
from tabserve.fields.field import Field
from tabserve.fields.times import EPOCH, YEAR
from tabserve_training.spec.spec import SpecError, TargetSpec

_HOLDS_A_YEAR = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:\d\d?)?(?!\d)")  # 2024, FY2024, 2024Q1, 202401
_COUNTS_YEARS = re.compile(r"(^|_)(year|yr)$")
_MOST_PERIODS = 240
_FARTHEST_AS_OF = 10  # years from the last period


@dataclass(frozen=True)
class Periods:
    """The earliest comes first."""

    field: Field
    labels: tuple[str, ...]
    times: Floats
    """The middle of each, in years."""
    of_rows: Indices
    develop: Mapping[int, float]
    """The stated factors, by a period's position."""
    trend: float | None = None
    """The stated yearly rise, in percent."""
    as_of: date | None = None

    @property
    def is_control(self) -> bool:
        """Otherwise requests give the period, and the learners fit it."""
        return self.field.role == "control"

    @property
    def last(self) -> int:
        return len(self.labels) - 1

    @property
    def factors(self) -> Floats:
        return np.array([self.develop.get(position, 1.0) for position in range(len(self.labels))])

    @property
    def growth(self) -> float:
        """Of the logarithm, in a year."""
        return math.log1p((self.trend or 0.0) / 100)

    @property
    def years_ahead(self) -> float:
        """From the middle of the last period to the date that prices are for."""
        return 0.0 if self.as_of is None else float(in_years((self.as_of - EPOCH.date()).days) - self.times[-1])

    def take(self, rows: Indices) -> Periods:
        return replace(self, of_rows=self.of_rows[rows])


def in_years(days: Floats | float) -> Floats:
    """From days since 1970 to a year with its fraction."""
    return np.asarray(EPOCH.year + days / YEAR)


def calendar_years(days: Floats) -> Floats:
    years = days.astype("datetime64[D]").astype("datetime64[Y]").astype(float) + EPOCH.year
    return np.where(np.isnan(days), np.nan, years)


def find_periods(candidates: Sequence[tuple[Field, Floats]], target: TargetSpec) -> Periods | None:
    """Those of the first field that holds a period in every row, with what the spec states of them."""
    return as_stated(next(filter(None, (_periods(*candidate) for candidate in candidates)), None), target)


def as_stated(found: Periods | None, target: TargetSpec) -> Periods | None:
    if target.develop and found is None:
        raise SpecError("--develop needs each row's period, such as its year: name that column with --control.")
    if target.trend is not None and not (found and found.is_control and _HOLDS_A_YEAR.search(found.labels[0])):
        raise SpecError("--trend needs each row's calendar year or date: name that column with --control.")
    if found is None:
        return None
    periods = replace(found, develop=_developed(found, target.develop), trend=target.trend, as_of=target.as_of)
    if abs(periods.years_ahead) > _FARTHEST_AS_OF:
        raise SpecError(f"--as-of {target.as_of} is over {_FARTHEST_AS_OF} years from {found.labels[-1]}.")
    return periods


def _periods(field: Field, values: Floats) -> Periods | None:
    if np.isnan(values).any():
        return None
    if field.type == "date":
        years, of_rows = np.unique(calendar_years(values), return_inverse=True)
        times = np.bincount(of_rows, in_years(values)) / np.bincount(of_rows)
        return Periods(field, tuple(f"{year:.0f}" for year in years), times, of_rows, {})

    distinct, of_rows = np.unique(values, return_inverse=True)
    if len(distinct) > _MOST_PERIODS:
        return None
    labels = [str(field.show(value)).removesuffix(".0") for value in distinct]
    matches = [match for label in labels if (match := _HOLDS_A_YEAR.search(label))]
    if len(matches) < len(labels):
        counts_years = field.type != "category" and _COUNTS_YEARS.search(snake_case(field.column))
        return Periods(field, tuple(labels), distinct, of_rows, {}) if counts_years else None
    years = np.array([float(match[1]) for match in matches])
    order = sorted(range(len(labels)), key=lambda position: (years[position], natural_order(labels[position])))
    in_order = tuple(labels[position] for position in order)
    if not all(_sorts_in_time(label) for label in labels) and len(set(years)) < len(years):
        return None
    return Periods(field, in_order, _middles(years[order]), np.argsort(order)[of_rows], {})


def _sorts_in_time(label: str) -> bool:
    """Within its year, as `2024Q1` does and `April 2024` does not."""
    return bool(re.search(r"\d", _HOLDS_A_YEAR.sub("", label, count=1))) or label.isdecimal()


def _middles(years: Floats) -> Floats:
    """From the year of each period, in order. A first year that has fewer periods than the others began late."""
    counts = Counter(years.tolist())
    in_a_year = max(counts.values())
    places = np.arange(len(years)) - np.searchsorted(years, years)
    places[years == years[0]] += in_a_year - counts[years[0]]
    middles: Floats = years + (places + 0.5) / in_a_year
    return middles


def _developed(periods: Periods, stated: Mapping[str, float]) -> dict[int, float]:
    positions = {category_key(label): position for position, label in enumerate(periods.labels)}
    for label in stated:
        if category_key(label) not in positions:
            known = listing(periods.labels)
            raise SpecError(f"--develop names '{label}', but the periods of '{periods.field.column}' are {known}.")
    develop = {positions[category_key(label)]: factor for label, factor in stated.items()}
    if develop and periods.last not in develop:
        last = periods.labels[-1]
        raise SpecError(
            f"The development factors end at {periods.labels[max(develop)]}, but the table runs to {last}. Factors "
            f"hold for one valuation date, so give them all anew, with --develop {last}=FACTOR among them."
        )
    return develop
