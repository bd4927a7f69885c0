"""Actual against expected: whether the answers add up to what happened, in each part of a table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.figures import amount, figure
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families import metrics
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.classes import Classes
from tabserve.families.log_link import Positive
from tabserve.families.tweedie import Poisson
from tabserve_training.data.groups import group_sums
from tabserve_training.data.target.wording import measured
from tabserve_training.evaluation.limits import Z


@dataclass(frozen=True)
class Totals:
    """Every array is `[rows]`. Classes add up as a count of the class that their family watches."""

    family: Family
    actual: Floats
    """What each row adds to a total, with its weight applied."""
    rate: Floats
    """What is expected of one unit."""
    units: Floats
    """Exposure times weight."""
    weight: Floats
    groups: Indices | None
    recorded_units: Floats
    """As `units`, but without an offset or a period's level."""

    @classmethod
    def of(cls, family: Family, backtest: Backtest) -> Totals:
        outcomes = backtest.outcomes
        if isinstance(family, Classes):
            rate, y = family.claims(outcomes, backtest.expected)
        else:
            rate, y = backtest.expected / outcomes.exposure, outcomes.y
        recorded = outcomes.recorded_exposure * outcomes.weight
        return cls(family, outcomes.weight * y, rate, outcomes.rate_weight, outcomes.weight, backtest.groups, recorded)

    @cached_property
    def expected(self) -> Floats:
        return self.rate * self.units

    @cached_property
    def bands(self) -> list[Indices]:
        """The lines of the lift table, which are also the points of its chart and the bins of the calibration error."""
        return metrics.bands(self.rate, self.units)

    @property
    def meaning(self) -> str:
        """What the columns hold, as a sentence."""
        if isinstance(self.family, Classes):
            return f"Actual is the share of rows that are {measured(self.family)}, and expected its mean probability."
        return f"Actual and expected are the mean {measured(self.family, per_unit=True)}."

    def compared(self, title: str, about: str, heading: str, parts: Mapping[str, Indices]) -> SummaryTable:
        """One line for each of `parts`."""
        header = [heading, "Rows", *self._units_heading, "Actual", "Expected", "Actual / expected"]
        summary_table = SummaryTable(title, about, header)
        for name, rows in parts.items():
            summary_table.add(name, *self._cells(rows))
        return summary_table

    def lift(self) -> SummaryTable:
        parts = {str(number): rows for number, rows in enumerate(self.bands, 1)}
        heading = "Decile" if len(parts) == metrics.DECILES else "Band"
        about = f"From the lowest predictions to the highest. {self.meaning}"
        if isinstance(self.family, Classes):
            about += " The calibration error is the mean gap between the two."
        summary_table = self.compared(f"Lift by {heading.lower()}", about, heading, parts)
        overall = self.actual.sum() / self.units.sum()
        if overall > 0:
            summary_table.header.append("Lift")
            for line, rows in zip(summary_table.rows, self.bands, strict=True):
                actual, _ = self.means(rows)
                line.append(Cell(f"{actual / overall:.2f}"))
        return summary_table

    def means(self, rows: Indices) -> list[float]:
        """Actual and expected, for one unit."""
        units = self.units[rows].sum()
        actual = self.actual[rows].sum() / units
        expected = self.expected[rows].sum() / units
        return [float(actual), float(expected)]

    @cached_property
    def _units_heading(self) -> list[str]:
        if self.family.target.exposure:
            return ["Exposure"]
        return ["Weight"] if (self.weight != 1).any() else []

    def _cells(self, rows: Indices) -> list[Cell | str]:
        cells: list[Cell | str] = [f"{len(rows):,}"]
        if self._units_heading:
            cells.append(figure(self.recorded_units[rows].sum()))
        cells += map(amount, self.means(rows))
        return [*cells, self.ratio(rows)]

    def ratio(self, rows: Indices) -> Cell:
        expected = self.expected[rows].sum()
        if expected <= 0:
            return Cell("")
        low, high = self.ratio_limits(rows)
        return Cell(f"{self.actual[rows].sum() / expected:.2f}", f"{low:.2f} to {high:.2f}")

    def ratio_limits(self, rows: Indices) -> tuple[float, float]:
        """The true ratios under which the actual total would be no surprise, as in Wilson's limits for a share."""
        expected = self.expected[rows].sum()
        ratio = self.actual[rows].sum() / expected
        if self._variances is None:
            margin = Z * np.sqrt(self._squared_misses(rows)) / expected
            return ratio - margin, ratio + margin
        # At a true ratio r, the observed one has the variance r * first - r² * second.
        first, second = Z**2 * self._variances[:, rows].sum(axis=1) / expected**2
        middle = max(ratio, 0) + first / 2
        reach = np.sqrt(max(middle**2 - (1 + second) * max(ratio, 0) ** 2, 0))
        return (middle - reach) / (1 + second), (middle + reach) / (1 + second)

    def ratio_variance(self, rows: Indices) -> float:
        """If the answers are right. For a family whose variance follows its mean."""
        assert self._variances is not None
        first, second = self._variances[:, rows].sum(axis=1)
        return float((first - second) / self.expected[rows].sum() ** 2)

    def _squared_misses(self, rows: Indices) -> float:
        groups = None if self.groups is None else self.groups[rows]
        misses = group_sums(self.actual[rows] - self.expected[rows], groups)
        return float(misses @ misses)

    @cached_property
    def _variances(self) -> Floats | None:
        """Two terms for each row, from what is expected of it. None where a variance does not follow the mean."""
        if isinstance(self.family, Classes):
            terms = self.weight * self.expected * [np.ones(len(self.rate)), self.rate]
        elif isinstance(self.family, Positive):
            terms = self.weight * self.units * self.rate**self.family.power * [[1], [0]]
        else:
            return None
        dispersion = self._squared_misses(np.arange(len(self.rate))) / max((terms[0] - terms[1]).sum(), 1e-300)
        # Classes and counts vary at least as chance makes them, however calm these rows were.
        is_counted = isinstance(self.family, Classes | Poisson)
        variances: Floats = terms * max(dispersion, float(is_counted))
        return variances
