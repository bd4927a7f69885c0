"""Actual against expected: whether the answers add up to what happened, in each part of a table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.figures import figure
from tabserve.common.summary_table import BIN_ROWS, Cell, SummaryTable
from tabserve.families.amounts import Amounts
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import POSITIVE, Binary
from tabserve_training.evaluation.limits import Z

_DECILES = 10


@dataclass(frozen=True)
class Totals:
    """What each row adds to a total, with its weight applied. Every array is `[rows]`."""

    actual: Floats
    expected: Floats
    units: Floats
    has_exposure: bool
    """Whether `units` are exposure. Otherwise each row is one."""

    @classmethod
    def of(cls, family: Family, backtest: Backtest) -> Totals | None:
        """None where answers are not of a kind that adds up."""
        outcomes = backtest.outcomes
        if isinstance(family, Amounts):
            expected = backtest.expected
        elif isinstance(family, Binary):
            expected = backtest.expected[:, POSITIVE]
        else:
            return None
        weight = outcomes.weight
        return cls(weight * outcomes.y, weight * expected, outcomes.rate_weight, family.target.exposure is not None)

    def compared(self, title: str, about: str, heading: str, parts: Mapping[str, Indices]) -> SummaryTable:
        """One line for each of `parts`."""
        exposure = ["Exposure"] if self.has_exposure else []
        header = [heading, "Rows", *exposure, "Actual", "Expected", "Actual / expected"]
        summary_table = SummaryTable(title, about, header)
        for name, rows in parts.items():
            summary_table.add(name, *self._cells(rows))
        return summary_table

    def lift(self) -> SummaryTable:
        """Tenths of the exposure, or of the rows, from the lowest expected rate to the highest."""
        rate = self.expected / self.units
        tiebreak = np.random.default_rng(0).random(len(rate))
        order = np.lexsort((tiebreak, rate))
        count = max(1, min(_DECILES, len(order) // BIN_ROWS))
        reached = np.cumsum(self.units[order]) / self.units.sum()
        shares = np.arange(1, count) / count
        bands = np.split(order, np.searchsorted(reached, shares, "right"))
        parts = {str(number): rows for number, rows in enumerate(bands, 1) if len(rows)}

        mean = "for one unit of exposure" if self.has_exposure else "the mean of a row"
        about = f"From the lowest predictions to the highest. Actual and expected are {mean}."
        summary_table = self.compared("Lift by decile", about, "Decile", parts)
        overall = self.actual.sum() / self.units.sum()
        if overall > 0:
            summary_table.header.append("Lift")
            for line, rows in zip(summary_table.rows, parts.values(), strict=True):
                actual, _ = self.means(rows)
                line.append(Cell(f"{actual / overall:.2f}"))
        return summary_table

    def means(self, rows: Indices) -> list[float]:
        """Actual and expected, for one unit."""
        units = self.units[rows].sum()
        actual = self.actual[rows].sum() / units
        expected = self.expected[rows].sum() / units
        return [float(actual), float(expected)]

    def _cells(self, rows: Indices) -> list[Cell | str]:
        cells: list[Cell | str] = [f"{len(rows):,}"]
        if self.has_exposure:
            cells.append(figure(self.units[rows].sum()))
        cells += map(figure, self.means(rows))
        return [*cells, self._ratio(rows)]

    def _ratio(self, rows: Indices) -> Cell:
        expected = self.expected[rows].sum()
        if expected <= 0:
            return Cell("")
        ratio = self.actual[rows].sum() / expected
        misses = self.actual[rows] - self.expected[rows]
        margin = Z * np.sqrt(misses @ misses) / expected
        return Cell(f"{ratio:.2f}", f"± {margin:.2f}")
