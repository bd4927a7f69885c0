"""Answers beside their outcomes, and the tables that a family makes of them for the report and the terminal."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.common.figures import figure
from tabserve.families import metrics
from tabserve.families.outcomes import Outcomes

BIN_ROWS = 10
"""No figure or point of a chart stands for fewer rows."""
Z = NormalDist().inv_cdf(0.975)
"""Standard errors to either 95% confidence limit."""

Cohorts = Mapping[str, Mapping[str, Indices]]
"""For each protected field, the rows of each of its values."""


@dataclass(frozen=True)
class Backtest:
    outcomes: Outcomes
    expected: Floats
    """The prediction `[rows]`, or the probabilities `[rows, classes]`."""
    covered: Floats | None = None
    """`[rows]`: 1 where the interval holds the outcome."""

    @property
    def coverage(self) -> float | None:
        return None if self.covered is None else metrics.mean(self.covered, self.outcomes.weight)

    def take(self, rows: Indices) -> Backtest:
        covered = None if self.covered is None else self.covered[rows]
        return Backtest(self.outcomes.take(rows), self.expected[rows], covered)

    @classmethod
    def joined(cls, parts: Sequence[Backtest]) -> Backtest:
        outcomes = Outcomes.joined([part.outcomes for part in parts])
        expected = np.concatenate([part.expected for part in parts])
        covered = [part.covered for part in parts if part.covered is not None]
        return cls(outcomes, expected, np.concatenate(covered) if covered else None)


@dataclass(frozen=True)
class Cell:
    text: str
    limits: str = ""
    """The figure's 95% confidence limits."""
    marked: bool = False


@dataclass(frozen=True)
class SummaryTable:
    """A table ready to show. The first cell of a row names it."""

    title: str
    about: str
    header: list[str]
    rows: list[list[Cell]] = field(default_factory=list)

    def add(self, *cells: Cell | str) -> None:
        self.rows.append([Cell(cell) if isinstance(cell, str) else cell for cell in cells])


def share_cell(hits: Floats | Mask, weight: Floats) -> Cell:
    """With Wilson's limits."""
    share = metrics.mean(hits, weight)
    pull = Z**2 / _effective_rows(weight)
    centre = (share + pull / 2) / (1 + pull)
    variance = pull * share * (1 - share)
    margin = math.sqrt(variance + pull**2 / 4) / (1 + pull)
    low = max(centre - margin, 0)
    high = centre + margin
    return Cell(f"{share:.1%}", f"{low:.1%} to {high:.1%}")


def mean_cell(values: Floats, weight: Floats) -> Cell:
    """With Student's limits."""
    mean = metrics.mean(values, weight)
    freedom = max(len(values) - 1, 1)
    pulls = weight * (values - mean) / weight.sum()
    standard_error = math.sqrt(pulls @ pulls * len(values) / freedom)
    margin = _student_quantile(freedom) * standard_error
    return Cell(figure(mean), f"{figure(mean - margin)} to {figure(mean + margin)}")


def _effective_rows(weight: Floats) -> float:
    return float(weight.sum() ** 2 / (weight @ weight))


def _student_quantile(freedom: int) -> float:
    """The Cornish-Fisher series, which is right to three digits from ten rows on."""
    first = (Z**3 + Z) / 4
    second = (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96
    return Z + first / freedom + second / freedom**2
