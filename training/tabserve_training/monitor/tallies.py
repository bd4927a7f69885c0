"""Sums over the cases by month and version, from which every figure comes."""

from __future__ import annotations

from datetime import date

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats
from tabserve.families.base import Family
from tabserve.families.binary import POSITIVE, Binary
from tabserve.model.drift import bin_positions
from tabserve_training.assessment.calibration import SUMS, Bands
from tabserve_training.assessment.maturity import Maturity
from tabserve_training.monitor.cases import MONTH, Cases, latest_quotes
from tabserve_training.monitor.outcomes import OutcomeFile
from tabserve_training.monitor.subject import Score, Subject

_BANDS = 2000  # so fine that a Gini from them has the digits of one from the cases
_KEYS = ("month", "version", "shared", "mature")


class Tally:
    """Sums by some keys, to which each part adds its own."""

    def __init__(self, *keys: str) -> None:
        self._keys = keys
        self.sums = pl.DataFrame()

    def add(self, rows: pl.DataFrame, **sums: pl.Expr) -> None:
        own = rows.group_by(self._keys).agg(column.cast(pl.Float64).sum().alias(name) for name, column in sums.items())
        self.sums = pl.concat([self.sums, own]).group_by(self._keys).sum()


class Tallies:
    """`shared` marks the days that a canary shared with the live version."""

    def __init__(
        self,
        subject: Subject,
        cases: Cases,
        outcomes: OutcomeFile | None,
        maturity: Maturity | None,
        shared: tuple[date, date] | None,
    ) -> None:
        self._subject = subject
        self._outcomes = outcomes
        self.judged = outcomes.scores if outcomes else []
        self.volumes = Tally(*_KEYS)
        self.bins = {score: Tally("month", "version", "bin") for score in subject.scores}
        self.bands = {score: Tally(*_KEYS, "band") for score in self.judged}
        self.ages = Tally("month", "age")
        """The first judged score's outcomes, by the months after the decision. The age is null without a date."""
        self.unmatched = 0
        self.unmatched_events = 0
        """Those of the first judged score, as are `ages` and `early_events`."""
        self.early_events = 0
        """Dated before the month of their decision."""
        self.repeated_outcomes = 0
        self._edges = {score: _band_edges(cases.sample[score.column("score")]) for score in self.judged}
        marks = {
            "mature": maturity.of(pl.col("day")) if maturity else pl.lit(False),
            "shared": pl.col("day").is_between(*shared) if shared else pl.lit(False),
        }
        sampled = []
        for part in range(len(cases.parts)):
            rows = latest_quotes(cases.parts.take(part)).with_columns(MONTH, **marks)
            if outcomes:
                rows = self._with_outcomes(rows, outcomes.parts.take(part))
            self._add(rows)
            sampled.append(rows.join(cases.sample.select("key", "time", "inputs"), on=["key", "time"]))
        self.sample = pl.concat(sampled).sort("key")
        """With all the columns of a case, and its `inputs`."""

    def _with_outcomes(self, cases: pl.DataFrame, outcomes: pl.DataFrame) -> pl.DataFrame:
        matched = outcomes.join(cases.select("key", "day", "month"), on="key")
        self.unmatched += len(outcomes) - len(matched)
        events = (pl.col(self.judged[0].column("y")) != 0).sum()
        self.unmatched_events += outcomes.select(events).item() - matched.select(events).item()
        by_case = matched.group_by("key").agg(pl.len().alias("listed"), *map(self._of_case, self.judged))
        by_case = by_case.unnest([score.column("outcome") for score in self.judged])
        self.repeated_outcomes += int((by_case["listed"] > 1).sum())
        if self._outcomes and self._outcomes.date_column:
            self._add_ages(matched, self.judged[0])
        return cases.join(by_case, on="key", how="left").with_columns(map(self._units, self.judged))

    def _of_case(self, score: Score) -> pl.Expr:
        """A case went bad if any of its rows says so. Amounts add up, as do the periods that they were earned in."""
        y = pl.col(score.column("y"))
        size = y.is_not_null().cast(pl.Float64)
        if self._is_earned(score):
            size = size * pl.col(score.column("earned")).fill_null(0)
        total = y.max() if isinstance(score.family, Binary) else y.sum()
        return pl.struct(total, size.sum().alias(score.column("units"))).alias(score.column("outcome"))

    def _is_earned(self, score: Score) -> bool:
        return self._outcomes is not None and score in self._outcomes.earned

    def _units(self, score: Score) -> pl.Expr:
        """What a case's score is multiplied by to give its expected outcome. Null if it has no outcome."""
        units = size = pl.col(score.column("units"))
        if not self._is_earned(score) and score.exposure_in(self._subject.live):
            units = pl.col(score.column("years"))
        elif not self._is_earned(score) and score.waits:
            units = pl.lit(1.0)
        is_known = (size > 0) & (units > 0) & pl.col(score.column("score")).is_not_null()
        return pl.when(is_known).then(units).alias(score.column("units"))

    def _add_ages(self, matched: pl.DataFrame, score: Score) -> None:
        y, day, dated = pl.col(score.column("y")), pl.col("day").dt, pl.col("dated").dt
        events = matched.filter(y != 0)
        if isinstance(score.family, Binary):
            events = events.sort("dated", nulls_last=True).unique("key", keep="first")
        self.early_events += len(events.filter(pl.col("dated") < pl.col("month")))
        age = 12 * (dated.year() - day.year()) + dated.month() - day.month() + (dated.day() > day.day())
        self.ages.add(events.with_columns(age=age.clip(1)), actual=y, events=y != 0)

    def _add(self, rows: pl.DataFrame) -> None:
        sums = {"cases": pl.col("key").is_not_null(), "warned": pl.col("warned")}
        if self._outcomes:
            sums["listed"] = pl.col("listed").is_not_null()
        for name in ("approved", "price", *(score.column("score") for score in self._subject.scores)):
            if name in rows.columns:
                value = pl.col(name).cast(pl.Float64)
                sums |= {f"count {name}": value.is_not_null(), f"sum {name}": value, f"squares {name}": value**2}
        self.volumes.add(rows, **sums)
        for score in self._subject.scores:
            self._add_bins(rows, score)
        for score in self.judged:
            self._add_bands(rows, score)

    def _add_bins(self, rows: pl.DataFrame, score: Score) -> None:
        scored = rows.select("month", "version", score=score.column("score")).drop_nulls()
        for (version,), own in scored.partition_by("version", as_dict=True).items():
            family, training = self._subject.trained(score, version)
            bins = bin_positions(training.edges, as_monitored(score, family, own["score"].to_numpy()))
            self.bins[score].add(own.with_columns(bin=bins), cases=pl.col("score").is_not_null())

    def _add_bands(self, rows: pl.DataFrame, score: Score) -> None:
        known = rows.select(*_KEYS, **{kind: score.column(kind) for kind in ("score", "y", "units")}).drop_nulls()
        known = known.with_columns(band=np.searchsorted(self._edges[score], known["score"].to_numpy()))
        y, units = pl.col("y"), pl.col("units")
        self.bands[score].add(
            known,
            cases=y.is_not_null(),
            events=y != 0,
            units=units,
            actual=y,
            expected=units * pl.col("score"),
            unit_squares=units**2,
            products=units * y,
            actual_squares=y**2,
        )


def as_monitored(score: Score, family: Family, scores: Floats) -> Floats:
    """As a version of that family has them in its bins: for two classes, the probability of the positive one."""
    if not isinstance(score.family, Binary):
        return scores
    is_positive = family.target.labels[POSITIVE] == score.family.target.labels[score.family.adverse]
    return scores if is_positive else 1 - scores


def as_bands(family: Family, sums: pl.DataFrame) -> Bands:
    """From some rows of a tally of bands."""
    bands = sums.group_by("band").agg(pl.col(SUMS).sum()).sort("band")
    return Bands(family, *(bands[name].to_numpy() for name in SUMS))


def _band_edges(scores: pl.Series) -> Floats:
    """Each is between two scores, and far enough from both that the noise of a division parts no ties."""
    distinct = np.unique(scores.drop_nulls().cast(pl.Float32).to_numpy()).astype(np.float64)
    between = (distinct[1:] + distinct[:-1]) / 2
    return between[:: len(between) // _BANDS + 1]
