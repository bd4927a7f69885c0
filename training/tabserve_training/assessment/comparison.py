"""Two sets of answers to the same rows: which is better, by how much, and how sure that is."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.figures import figure
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.metrics import METRIC_NAMES, shown_score
from tabserve_training.assessment.jackknife import FEWEST_GROUPS, Estimate, estimate

_HIGHER_IS_BETTER = {"auc"}  # of those that decide a comparison


@dataclass(frozen=True)
class Side:
    name: str
    measure: Callable[[Indices], dict[str, float]]
    """Its metrics on some of the rows."""

    @classmethod
    def of(cls, name: str, family: Family, backtest: Backtest) -> Side:
        return cls(name, lambda rows: measure(family, backtest.take(rows)))


@dataclass(frozen=True)
class Curves:
    """A chart that is yet to be drawn, since that takes the training install."""

    title: str
    about: str
    points: dict[str, Floats]
    """`[points, 2]`, by the curve's name."""
    x: str
    y: str
    shares: bool = False


@dataclass(frozen=True)
class Comparison:
    ours: str
    theirs: str
    metric: str
    """The one that decides."""
    their_score: float
    differences: dict[str, Estimate]
    """Ours less theirs."""
    basis: str = ""
    """What was done to make the two alike, as the opening of a sentence."""
    tables: Sequence[SummaryTable] = ()
    charts: Sequence[Curves] = ()
    figures: dict[str, Any] = field(default_factory=dict)
    """The numbers behind `tables`."""

    @property
    def verdict(self) -> str:
        name = METRIC_NAMES[self.metric]
        difference = self.differences[self.metric]
        if not math.isfinite(difference.value):
            return self._sentence(f"these outcomes give no {name} to compare {self.ours} and {self.theirs} by.")
        if not difference.value:
            return self._sentence(f"{self.ours} and {self.theirs} have the same {name}, {figure(self.their_score)}.")

        sides = [(self.their_score + difference.value, self.ours), (self.their_score, self.theirs)]
        (best, winner), (worst, loser) = sorted(sides, reverse=self.metric in _HIGHER_IS_BETTER)
        gap = abs(difference.value)
        by = figure(gap, 2) if self.metric in _HIGHER_IS_BETTER else f"{figure(100 * gap / worst, 2)}%"
        lead = f"{loser} by {by} in {name} ({shown_score(self.metric, best)} against {shown_score(self.metric, worst)})"
        if difference.is_clear:
            return self._sentence(f"{winner} is better than {lead}, which is beyond chance.")
        if difference.is_tested:
            return self._sentence(f"{winner} is ahead of {lead}, but that may be chance.")
        untested = f"but that is untested: it takes {FEWEST_GROUPS} independent rows, and enough of each outcome"
        return self._sentence(f"{winner} is ahead of {lead}, {untested}.")

    def summary_table(self) -> SummaryTable:
        title = capitalised(f"{self.ours} less {self.theirs}")
        summary_table = SummaryTable(title, "", ["", "Difference", "95% limits"])
        for metric, difference in self.differences.items():
            limits = f"{shown(difference.lower)} to {shown(difference.upper)}" if difference.is_tested else "untested"
            summary_table.add(METRIC_NAMES[metric], Cell(shown(difference.value), marked=difference.is_clear), limits)
        return summary_table

    def _sentence(self, clause: str) -> str:
        return capitalised(f"{self.basis} {clause}".lstrip())


def compare(ours: Side, theirs: Side, metric: str, backtest: Backtest) -> Comparison:
    """`backtest` gives the rows and their groups. The limits are paired: both sides lose the same rows."""

    def gaps(rows: Indices) -> dict[str, float]:
        own, other = ours.measure(rows), theirs.measure(rows)
        return {name: own[name] - other[name] for name in own}

    their_score = theirs.measure(np.arange(len(backtest.outcomes)))[metric]
    return Comparison(ours.name, theirs.name, metric, their_score, estimate(gaps, backtest))


def measure(family: Family, backtest: Backtest) -> dict[str, float]:
    """A metric is NaN or infinite where these outcomes leave it undefined."""
    with np.errstate(all="ignore"):
        return family.measure(backtest.outcomes, backtest.expected)


def shown(number: float) -> str:
    return figure(number) if math.isfinite(number) else "undefined"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
