"""Protected groups that are approved clearly less often, or priced clearly off their cost. It needs only NumPy."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.common.notes import Concern, Note, Topic
from tabserve.common.summary_table import Cell
from tabserve.families import metrics
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.log_link import Positive
from tabserve_training.evaluation.audit import Cohorts
from tabserve_training.evaluation.limits import Z, effective_rows
from tabserve_training.evaluation.totals import Totals

FOUR_FIFTHS = 0.8
_BY_CHANCE = 0.05  # of an audit without any true gap, that it flags one
_MATERIAL = 0.05  # of a group's cost
_LEAST_SHARE = 0.02  # of the rows, for a group that others are measured against
_FEWEST_ROWS = 30
_APPROVED_LESS = Topic(Concern.FAIRNESS, "Approved at under four fifths of the most favoured group's rate:")
_PRICED_OFF = Topic(Concern.FAIRNESS, "Priced off their cost, with actual over expected:")


@dataclass(frozen=True)
class Ratio:
    """A group's approval rate over that of the most favoured one."""

    value: float
    error: float
    """The standard error of its logarithm."""
    favoured: str

    def limits(self, z: float = Z) -> tuple[float, float]:
        centre = max(self.value, 0.01)
        return self.value * math.exp(-z * self.error), centre * math.exp(z * self.error)

    @property
    def cell(self) -> Cell:
        low, high = self.limits()
        return Cell(f"{self.value:.2f}", f"{low:.2f} to {high:.2f}" if self.error else "", self.value < FOUR_FIFTHS)


def approval_ratios(
    approved: Mask, weight: Floats, cohorts: Mapping[str, Indices], groups: Indices | None = None
) -> dict[str, Ratio]:
    """With Katz's limits. It is empty where nobody is approved."""
    rates = {name: metrics.mean(approved[rows], weight[rows]) for name, rows in cohorts.items()}
    favoured = max(sizable(cohorts), key=rates.__getitem__, default="")
    if not rates.get(favoured):
        return {}

    def variance(name: str) -> float:
        rows = cohorts[name]
        count = effective_rows(approved[rows].astype(float), weight[rows], None if groups is None else groups[rows])
        return 1 / (rates[name] * count + 0.5) - 1 / (count + 0.5)

    errors = {name: math.sqrt(max(variance(name) + variance(favoured), 0)) * (name != favoured) for name in cohorts}
    return {name: Ratio(rates[name] / rates[favoured], errors[name], favoured) for name in cohorts}


def sizable(cohorts: Mapping[str, Indices]) -> list[str]:
    """A handful of rows would often be the most favoured, or the least, by luck."""
    least = max(_FEWEST_ROWS, _LEAST_SHARE * sum(map(len, cohorts.values())))
    return [name for name, rows in cohorts.items() if len(rows) >= least] or list(cohorts)


def disparities(family: Family, backtest: Backtest, cohorts: Cohorts) -> list[Note]:
    """A sentence for each."""
    if isinstance(family, Binary):
        approved = family.choose(backtest.expected) != family.adverse
        return approval_gaps(approved, backtest.outcomes.weight, cohorts, backtest.groups)
    return list(_price_gaps(Totals.of(family, backtest), cohorts)) if isinstance(family, Positive) else []


def approval_gaps(approved: Mask, weight: Floats, cohorts: Cohorts, groups: Indices | None = None) -> list[Note]:
    """Under four fifths, and below 1 by more than chance would put any of so many pairs of groups."""
    z = _bar(sum(len(own) * (len(own) - 1) for own in cohorts.values()))
    found = []
    for field, own in cohorts.items():
        for name, ratio in approval_ratios(approved, weight, own, groups).items():
            if ratio.value < FOUR_FIFTHS and ratio.limits(z)[1] < 1:
                text = (
                    f"{field}: the approval rate of '{name}' is {ratio.cell.text} of that of '{ratio.favoured}' "
                    f"(95% limits {ratio.cell.limits}), which is under four fifths."
                )
                found.append((ratio.value, _APPROVED_LESS.note(text, f"{field} '{name}' ({ratio.cell.text})")))
    return [note for _, note in sorted(found)]


def _price_gaps(totals: Totals, cohorts: Cohorts) -> Iterator[Note]:
    """Beside the whole table's, so that a level which is off for everyone is no gap."""
    z = _bar(2 * sum(len(own) for own in cohorts.values()))
    overall = totals.actual.sum() / totals.expected.sum()
    for field, own in cohorts.items():
        for name, rows in own.items():
            share = totals.expected[rows].sum() / totals.expected.sum()
            if not (overall > 0 and 0 < share < 1):
                continue
            ratio = totals.actual[rows].sum() / totals.expected[rows].sum()
            variance = totals.ratio_variance(rows) * (1 - share) / overall**2
            low, high = totals.ratio_limits(rows)
            is_clear = _standard_errors(ratio / overall, variance) > z and not low <= overall <= high
            if is_clear and abs(ratio / overall - 1) > _MATERIAL:
                cell = totals.ratio(rows)
                text = (
                    f"{field}: '{name}' is priced {'below' if ratio > overall else 'above'} its cost. Its actual over "
                    f"expected is {cell.text} (95% limits {cell.limits}), against {overall:.2f} for all rows."
                )
                yield _PRICED_OFF.note(text, f"{field} '{name}' ({cell.text})")


def _standard_errors(ratio: float, variance: float) -> float:
    """From 1. One large loss often doubles a small group's cost, so a high ratio counts by its cube root."""
    distance = 1 - ratio if ratio < 1 else 3 * (ratio ** (1 / 3) - 1)
    return distance / math.sqrt(max(variance, 1e-12))


def _bar(comparisons: int) -> float:
    return -NormalDist().inv_cdf(_BY_CHANCE / max(comparisons, 1))
