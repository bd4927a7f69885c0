"""A score against its outcomes: in all, by month of decision, by band, and as the outcomes came in."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from tabserve.common.errors import TabserveError
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.metrics import DECILES
from tabserve_training.assessment.calibration import Bands
from tabserve_training.assessment.jackknife import Estimate
from tabserve_training.assessment.maturity import lacks_good_cases
from tabserve_training.monitor.subject import Score
from tabserve_training.monitor.tallies import Tallies, as_bands

_BAND_CASES = 50
_MOST_AGES = 120


@dataclass(frozen=True)
class Performance:
    cases: int
    actual: float
    expected: float
    """Totals: of bad cases, of claims or of amounts."""
    units: float
    """The years of exposure, or else the cases."""
    is_enough: bool
    """Whether there are outcomes enough for limits, and so for an alarm."""
    ratio: Estimate | None
    gini: Estimate | None
    expected_gini: float | None
    """What it would be on these cases if every answer were right."""
    slope: Estimate | None

    @classmethod
    def of(cls, bands: Bands) -> Performance:
        hoped, line = bands.gini(as_expected=True), bands.line()
        return cls(
            cases=int(bands.cases.sum()),
            actual=float(bands.actual.sum()),
            expected=float(bands.expected.sum()),
            units=float(bands.units.sum()),
            is_enough=bands.has_enough_events,
            ratio=bands.ratio(),
            gini=bands.gini(),
            expected_gini=hoped.value if hoped else None,
            slope=line.slope if line else None,
        )


@dataclass(frozen=True)
class Young:
    """Cases whose outcomes are still coming in."""

    cases: int
    """Those that the outcomes list."""
    so_far: float


@dataclass(frozen=True)
class Results:
    overall: Performance | None
    """Of the mature cases, as are `months` and `bands`."""
    months: dict[date, Performance]
    bands: list[Performance]
    young: dict[date, Young]
    vintages: dict[date, list[float]]
    """The outcome for each listed case, within 1, 2, 3 and more months of its decision."""


def results(score: Score, tallies: Tallies, vintages: dict[date, list[float]]) -> Results:
    family, sums = score.family, tallies.bands[score].sums
    _refuse_only_events(score, sums)
    mature = sums.filter("mature").sort("month")
    months = {
        month: Performance.of(as_bands(family, own)) for (month,), own in mature.group_by("month", maintain_order=True)
    }
    overall = Performance.of(as_bands(family, mature)) if len(mature) else None

    so_far = dict(sums.filter(~pl.col("mature")).group_by("month").agg(pl.col("actual").sum()).iter_rows())
    listed = tallies.volumes.sums.filter(~pl.col("mature")).group_by("month").agg(pl.col("listed").sum()).sort("month")
    young = {month: Young(int(cases), so_far.get(month, 0.0)) for month, cases in listed.iter_rows() if cases}
    return Results(overall, months, _deciles(family, mature), young, vintages)


def vintage_curves(tallies: Tallies, last_days: dict[date, date], as_of: date) -> dict[date, list[float]]:
    """A month's curve goes as far as all of its cases have come. One that lists only bad cases so far has none."""
    listed = tallies.volumes.sums.group_by("month").agg(pl.col("listed").sum()).filter(pl.col("listed") > 0)
    dated = tallies.ages.sums.drop_nulls("age")
    waits = tallies.judged[0].waits
    curves = {}
    for month, cases in listed.sort("month").iter_rows():
        ends = pl.select(pl.lit(last_days[month]).dt.offset_by(pl.format("{}mo", pl.int_range(1, _MOST_AGES + 1))))
        reach = int((ends.to_series() <= as_of).sum())
        own = dated.filter(pl.col("month") == month, pl.col("age") <= reach)
        if reach and not (waits and dated.filter(month=month)["events"].sum() == cases):
            totals = np.bincount(own["age"].to_numpy(), own["actual"].to_numpy(), reach + 1)[1:]
            curves[month] = (totals.cumsum() / cases).tolist()
    return curves


def _deciles(family: Family, sums: pl.DataFrame) -> list[Performance]:
    if not len(sums):
        return []
    bands = sums.group_by("band").agg(pl.col("units", "cases").sum()).sort("band")
    count = int(np.clip(int(bands["cases"].sum()) // _BAND_CASES, 1, DECILES))
    units = pl.col("units")
    deciles = bands.select("band", decile=((units.cum_sum() - units / 2) / units.sum() * count).floor())
    parts = sums.join(deciles, on="band").sort("decile").partition_by("decile")
    return [Performance.of(as_bands(family, own)) for own in parts]


def _refuse_only_events(score: Score, sums: pl.DataFrame) -> None:
    """A case that is not listed may be a good one, or one that was never taken up. Only the user knows."""
    if lacks_good_cases(as_bands(score.family, sums)):
        good = "the good ones" if isinstance(score.family, Binary) else "those without a claim, as 0"
        raise TabserveError(
            f"Every case with a '{score.family.target.column}' in the outcomes went wrong. One that is absent or blank "
            f"is not counted as good, so give an outcome for every case that was taken up, {good} too."
        )
