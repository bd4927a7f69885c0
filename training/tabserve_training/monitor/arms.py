"""A canary against the version beside it, each on its own cases from the days that they shared."""

from __future__ import annotations

import math
from dataclasses import dataclass
from datetime import date
from statistics import NormalDist

import polars as pl

from tabserve.families.binary import Binary
from tabserve_training.assessment.calibration import Bands
from tabserve_training.assessment.jackknife import Estimate
from tabserve_training.evaluation.limits import Z
from tabserve_training.monitor.subject import Score, Subject
from tabserve_training.monitor.tallies import Tallies, as_bands

_TO_TELL = Z + NormalDist().inv_cdf(0.8)  # standard errors, for a gap to be clear four times in five
_LEAST_GAP = 0.02  # of the figure: a smaller one is not worth telling
_FEWEST_CASES = 30
_ALIKE_SHARES = 0.05


@dataclass(frozen=True)
class Pairing:
    control: int
    canary: int
    first_day: date
    last_day: date


@dataclass(frozen=True)
class Contrast:
    figure: str
    """One of `approved`, `price`, `bad_rate`, `rate`, `ratio` and `gini`."""
    score: str
    """The name of the model whose outcomes it is of, if any."""
    cases: tuple[int, int]
    control: Estimate
    canary: Estimate
    difference: Estimate
    more_cases: int | None
    """In both arms at today's split, to tell a gap of this size. None if it is clear, or has no limits."""

    @classmethod
    def of(cls, figure: str, score: str, cases: tuple[int, int], control: Estimate, canary: Estimate) -> Contrast:
        difference = Estimate.around(canary.value - control.value, math.hypot(control.error, canary.error))
        gap = max(abs(difference.value), _LEAST_GAP * abs(control.value))
        more = None
        if difference.is_tested and not difference.is_clear and gap:
            more = max(math.ceil(sum(cases) * ((_TO_TELL * difference.error / gap) ** 2 - 1)), 0)
        return cls(figure, score, cases, control, canary, difference, more)


@dataclass(frozen=True)
class Arms:
    pairing: Pairing
    cases: tuple[int, int]
    contrasts: list[Contrast]
    are_alike: bool
    """Whether as many of each arm's cases have an outcome. An arm that takes only the best has the lower Gini."""

    @property
    def ranking(self) -> Contrast | None:
        return next((each for each in self.contrasts if each.figure == "gini"), None)


def find_pairing(subject: Subject, days: pl.DataFrame) -> Pairing | None:
    """The latest canary of the history. Failing that, the last two versions that answered side by side for days."""
    both = days.join(days, on="day", suffix=" other").filter(pl.col("version") != pl.col("version other"))
    spans = both.group_by("version", "version other").agg(pl.len(), first=pl.col("day").min(), last=pl.col("day").max())
    shared = {(one, other): rest for one, other, *rest in spans.sort("last", "version", "version other").iter_rows()}
    tried = [
        (event.previous, event.version) for event in subject.store.history(subject.name) if event.action == "canary"
    ]
    lasting = [pair for pair, (count, _, _) in shared.items() if count > 1 and pair[0] < pair[1]]
    for control, canary in [*reversed(tried), *reversed(lasting)]:
        if control and (control, canary) in shared:
            return Pairing(control, canary, *shared[control, canary][1:])
    return None


def compare_arms(subject: Subject, pairing: Pairing, tallies: Tallies) -> Arms:
    def each_arm(sums: pl.DataFrame) -> list[pl.DataFrame]:
        return [sums.filter("shared", version=version) for version in (pairing.control, pairing.canary)]

    volumes = each_arm(tallies.volumes.sums)
    contrasts = []
    for name in ("approved", "price"):
        if f"count {name}" in volumes[0].columns and min(counts := _totals(volumes, f"count {name}")) >= _FEWEST_CASES:
            contrasts.append(Contrast.of(name, "", counts, _mean(volumes[0], name), _mean(volumes[1], name)))
    for score in tallies.judged:
        control, canary = (as_bands(score.family, arm.filter("mature")) for arm in each_arm(tallies.bands[score].sums))
        if len(control.cases) and len(canary.cases):
            contrasts += _of_outcomes(score, control, canary)
    are_alike = True
    if tallies.judged:
        mature = [arm.filter("mature") for arm in volumes]
        pairs = zip(_totals(mature, "listed"), _totals(mature, "cases"), strict=True)
        shares = [listed / max(cases, 1) for listed, cases in pairs]
        are_alike = abs(shares[1] - shares[0]) <= _ALIKE_SHARES
    return Arms(pairing, _totals(volumes, "cases"), contrasts, are_alike)


def _of_outcomes(score: Score, control: Bands, canary: Bands) -> list[Contrast]:
    cases = int(control.cases.sum()), int(canary.cases.sum())
    figures = {
        "bad_rate" if isinstance(score.family, Binary) else "rate": (control.actual_rate(), canary.actual_rate()),
        "ratio": (control.ratio(), canary.ratio()),
        "gini": (control.gini(), canary.gini()),
    }
    return [Contrast.of(name, score.name, cases, one, other) for name, (one, other) in figures.items() if one and other]


def _totals(arms: list[pl.DataFrame], column: str) -> tuple[int, int]:
    return int(arms[0][column].sum()), int(arms[1][column].sum())


def _mean(sums: pl.DataFrame, name: str) -> Estimate:
    count, total, squares = (float(sums[f"{kind} {name}"].sum()) for kind in ("count", "sum", "squares"))
    mean = total / count
    return Estimate.around(mean, math.sqrt(max(squares / count - mean**2, 0) / count))
