"""Outcomes against a model's answers: the level, the ranking and the slope, each with limits in closed form."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.tweedie import Poisson
from tabserve_training.assessment.jackknife import Estimate

FEWEST_EVENTS = 20  # with fewer, the limits miss how large the next one may be
_SURE = 1e-10
_STEPS = 50
_LONGEST_STEP = 2.0


@dataclass(frozen=True)
class Line:
    """On the scale of the link, the right answer is `intercept + slope * answer`."""

    intercept: float
    slope: Estimate


@dataclass(frozen=True)
class Bands:
    """Sums over the cases in each band of the answer, `[bands]`. A band may be one case."""

    family: Family
    cases: Floats
    events: Floats
    """The cases whose outcome is not zero. For two classes the adverse one is 1."""
    units: Floats
    """The exposure, or else the cases again."""
    actual: Floats
    expected: Floats
    unit_squares: Floats
    products: Floats
    """Of each case's units and outcome."""
    actual_squares: Floats

    @classmethod
    def of_cases(cls, family: Family, y: Floats, expected: Floats, exposure: Floats, weight: Floats) -> Bands:
        units, actual = weight * exposure, weight * y
        sums = units, actual, weight * expected, units**2, units * actual, actual**2
        return cls(family, np.ones(len(y)), (y != 0).astype(float), *sums)

    @classmethod
    def of_backtest(cls, family: Family, backtest: Backtest) -> Bands:
        outcomes, y, expected = backtest.outcomes, backtest.outcomes.y, backtest.expected
        if isinstance(family, Binary):
            y, expected = (y == family.adverse).astype(float), expected[:, family.adverse]
        # At a mean of 1, since the floor under a count's variance takes each row for one case.
        weight = outcomes.weight / outcomes.weight.mean() if len(y) else outcomes.weight
        return cls.of_cases(family, y, expected, outcomes.exposure, weight)

    @property
    def rates(self) -> Floats:
        return self.expected / self.units

    @property
    def has_enough_events(self) -> bool:
        """Those that were expected count too, where an outcome is a count."""
        events = float(self.events.sum())
        if isinstance(self.family, Binary | Poisson):
            events = max(events, float(self.expected.sum()))
        others = float(self.cases.sum() - self.events.sum())
        others = max(others, float((self.units - self.expected).sum())) if isinstance(self.family, Binary) else events
        return min(events, others) >= FEWEST_EVENTS

    @property
    def has_ratio(self) -> bool:
        """Whether one total can be given as a multiple of the other."""
        return bool(len(self.cases) and self.expected.min() >= 0 and self.expected.any() and self.actual.sum() >= 0)

    def squares(self, rates: Floats | float) -> Floats:
        """Of the cases' misses, if these were the rates."""
        squares: Floats = (self.actual_squares - 2 * rates * self.products + rates**2 * self.unit_squares).clip(0)
        return squares

    def variance(self) -> float:
        """Of the actual total, if the level were right."""
        actual, expected = float(self.actual.sum()), float(self.expected.sum())
        if isinstance(self.family, Binary):
            return float(self.unit_squares @ (self.rates * (1 - self.rates)))
        if not self.family.has_factors:
            return float(self.squares(self.rates + (actual - expected) / self.units.sum()).sum())
        dispersion = float(self.squares(self.rates * actual / expected).sum()) / actual if actual > 0 else 0.0
        return expected * max(dispersion, float(isinstance(self.family, Poisson)))

    def ratio(self) -> Estimate | None:
        """Actual over expected."""
        if not self.has_ratio:
            return None
        ratio = float(self.actual.sum() / self.expected.sum())
        if not self.has_enough_events:
            return Estimate.around(ratio, math.nan)
        grows = ratio if self.family.has_factors or isinstance(self.family, Binary) else 1.0
        return Estimate.around(ratio, math.sqrt(self.variance() * (grows or 1.0)) / self.expected.sum())

    def actual_rate(self) -> Estimate:
        rate = float(self.actual.sum() / self.units.sum())
        error = math.sqrt(self.squares(rate).sum()) / self.units.sum() if self.has_enough_events else math.nan
        return Estimate.around(rate, error)

    def gini(self, *, as_expected: bool = False) -> Estimate | None:
        """Twice the AUC less one with DeLong's limits, or the same for a Lorenz curve. The bands must rise.

        `as_expected` gives what it would be if every answer were right.
        """
        rises = self.expected if as_expected else self.actual
        is_binary = isinstance(self.family, Binary)
        widths = self.units - rises if is_binary else self.units
        if not self.has_enough_events or rises.sum() <= 0 or widths.sum() <= 0 or self.expected.min() < 0:
            return None
        below = (np.cumsum(rises) - rises / 2) / rises.sum()
        above = 1 - (np.cumsum(widths) - widths / 2) / widths.sum()
        area = float(widths @ below / widths.sum())
        by_width, by_rise = (below - area) / widths.sum(), (above - area) / rises.sum()
        if is_binary:
            variance = by_width**2 @ widths + by_rise**2 @ rises
        else:
            variance = by_width**2 @ self.unit_squares + by_rise**2 @ self.actual_squares
            variance += 2 * (by_width * by_rise) @ self.products
        return Estimate.around(1 - 2 * area, 2 * math.sqrt(max(variance, 0)))

    def line(self, slope: float | None = None) -> Line | None:
        """The calibration fit, which keeps the actual total. Given a slope, only its level is fitted."""
        if not self.has_enough_events or not self.events.any():
            return None
        scores = link(self.family, self.rates)
        centre = float(np.average(scores, weights=self.units))
        if slope is None and np.ptp(scores) < _SURE * max(abs(centre), 1):
            return None
        design = np.array([np.ones(len(scores)), scores - centre])[: 1 + (slope is None)]
        start = centre + (1.0 if slope is None else slope) * (scores - centre)
        moves = np.zeros(len(design))
        for _ in range(_STEPS):
            rates, curvatures = _inverse_link(self.family, start + moves @ design)
            bread = np.linalg.pinv((design * self.units * curvatures) @ design.T)
            step = bread @ design @ (self.actual - self.units * rates)
            if _has_link(self.family):
                step /= max(1, np.abs(step).max() / _LONGEST_STEP)
            moves += step
            if np.abs(step @ design).max() < 1e-9 * max(np.abs(start).max(), 1):
                break
        else:
            return None  # the answers part the outcomes completely
        covariance = bread @ (design * self.squares(rates)) @ design.T @ bread
        found = (
            Estimate.around(1 + moves[1], math.sqrt(abs(covariance[1, 1])))
            if slope is None
            else Estimate.around(slope, 0)
        )
        return Line(float(centre * (1 - found.value) + moves[0]), found)


SUMS = tuple(each.name for each in fields(Bands))[1:]


def link(family: Family, rates: Floats) -> Floats:
    if isinstance(family, Binary):
        rates = rates.clip(_SURE, 1 - _SURE)
        return np.log(rates / (1 - rates))
    return np.log(rates.clip(_SURE**3)) if family.has_factors else rates


def inverse_link(family: Family, scores: Floats) -> Floats:
    return _inverse_link(family, scores)[0]


def _has_link(family: Family) -> bool:
    return family.has_factors or isinstance(family, Binary)


def _inverse_link(family: Family, scores: Floats) -> tuple[Floats, Floats]:
    """The rates, and their derivatives."""
    if isinstance(family, Binary):
        rates = (1 + np.tanh(scores / 2)) / 2
        return rates, rates * (1 - rates)
    if family.has_factors:
        rates = np.exp(scores.clip(max=700))
        return rates, rates
    return scores, np.ones(len(scores))
