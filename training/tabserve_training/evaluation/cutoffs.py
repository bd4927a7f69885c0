"""What each threshold of a binary model would do. To be declined is to get the adverse answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.common.figures import figure
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families import metrics
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import POSITIVE, Binary
from tabserve.families.target import Target
from tabserve.families.wording import probability_of, quoted_class
from tabserve.learners.rating import Tariff
from tabserve_training.evaluation.audit import Cohorts
from tabserve_training.evaluation.disparities import approval_ratios
from tabserve_training.evaluation.limits import share_cell

_CANDIDATES = 200
_FEW = 1 / 3
_MOST_DECLINED = 0.6
_LEAST_STEP = 0.03  # from one line of the table to the next, in the threshold or in the share declined
COUNTS = ["Declined", "Bad caught", "Good lost"]


@dataclass(frozen=True)
class Cutoffs:
    """A threshold is always on the probability of the positive class. A bad row is one of the class `adverse`."""

    backtest: Backtest
    adverse: int

    @cached_property
    def is_bad(self) -> Mask:
        is_bad: Mask = self.backtest.outcomes.y == self.adverse
        return is_bad

    @property
    def weight(self) -> Floats:
        return self.backtest.outcomes.weight

    def take(self, rows: Indices) -> Cutoffs:
        return Cutoffs(self.backtest.take(rows), self.adverse)

    def declined(self, threshold: float) -> Mask:
        is_positive = self.backtest.expected[:, POSITIVE] >= threshold
        return is_positive if self.adverse == POSITIVE else ~is_positive

    def share_declined(self, threshold: float) -> float:
        return metrics.mean(self.declined(threshold), self.weight)

    def precision_and_recall(self, threshold: float) -> tuple[float, float]:
        declined = self.declined(threshold)
        caught = self.weight[declined & self.is_bad].sum()
        if not caught:
            return 0.0, 0.0
        return caught / self.weight[declined].sum(), caught / self.weight[self.is_bad].sum()

    def f1(self, threshold: float) -> float:
        precision, recall = self.precision_and_recall(threshold)
        return 2 * precision * recall / (precision + recall) if recall else 0.0

    def best_f1_threshold(self) -> float:
        quantiles = np.quantile(self.backtest.expected[:, POSITIVE], np.linspace(0, 1, _CANDIDATES))
        rounded = sorted({float(f"{cut:.2g}") for cut in quantiles})
        return max((cut for cut in rounded if 0 < cut < 1), key=self.f1, default=0.5)

    def choices(self, current: float, steps: int) -> list[float]:
        """From the most lenient to the strictest, with no wide jump in the threshold or in the share declined."""
        risk = self.backtest.expected[:, self.adverse]
        most = max(_MOST_DECLINED, (1 + metrics.mean(self.is_bad, self.weight)) / 2)
        shares = np.linspace(0, most, steps + 1)[1:]
        by_share = np.quantile(risk, 1 - shares, weights=self.weight, method="inverted_cdf")
        even = np.arange(1, steps) / steps
        risks = [*by_share, *even[(by_share.min() < even) & (even < risk.max())]]
        rounded = {float(f"{each:.2g}") for each in risks}
        thresholds = {self._turned(each) for each in rounded}
        usable = {threshold for threshold in thresholds if 0 < threshold < 1}
        return sorted(usable | {current}, key=self._turned, reverse=True)

    def cost_ratio(self, threshold: float) -> str:
        """The threshold is the cheapest where a bad row let through costs as much as this many good ones lost."""
        risk = self._turned(threshold)
        return figure((1 - risk) / risk, 3)

    def counts(self, threshold: float) -> list[Cell]:
        """The rows declined, the bad ones caught and the good ones lost, each out of all of its kind."""
        declined = self.weight * self.declined(threshold)
        everyone = np.ones_like(self.is_bad)
        cells = []
        for kind in (everyone, self.is_bad, ~self.is_bad):
            part = float(declined[kind].sum())
            whole = float(self.weight[kind].sum())
            share = f"{part / whole:.1%} of {count_text(whole)}" if whole else ""
            cells.append(Cell(count_text(part), share))
        return cells

    def _turned(self, probability: float) -> float:
        """From a probability of the positive class to one of the adverse class, or back."""
        return probability if self.adverse == POSITIVE else round(1 - probability, 10)


def count_text(weight: float) -> str:
    """A sum of weights, which is a number of rows where there are none."""
    return f"{weight:,.0f}" if weight % 1 == 0 else figure(weight)


def terms(family: Binary, backtest: Backtest) -> str:
    """What the words of these tables mean."""
    labels = family.target.labels
    risk = probability_of(family.target, POSITIVE)
    side = "at least" if family.adverse == POSITIVE else "below"
    weighted = " Each row counts as its weight." if (backtest.outcomes.weight != 1).any() else ""
    return (
        f"A row is declined, or answered “{labels[family.adverse]}”, when its {risk} is "
        f"{side} the threshold. It is bad if it really was “{labels[family.adverse]}”, and otherwise good.{weighted}"
    )


def thresholds_table(
    family: Binary, backtest: Backtest, cohorts: Cohorts, *, mark: bool = True, card: Tariff | None = None
) -> SummaryTable:
    """`mark` says whether the threshold in use is pointed out, and `card` is the model's if it is a scorecard."""
    about = "Choose the one whose cost ratio is yours: the cost of a bad row let through, over that of a good one lost."
    if cohorts:
        about += " A protected group's figure is its approval rate over that of the most favoured group."
    header = ["Threshold", *(["Points from"] if card else []), *COUNTS, "Cost ratio"]
    for field, by_name in cohorts.items():
        header += [f"{field}: {name}" for name in by_name]
    summary_table = SummaryTable("Thresholds", about, header)

    cutoffs = Cutoffs(backtest, family.adverse)
    before = np.array([-1.0, -1.0])
    for threshold in cutoffs.choices(family.target.threshold, steps=10):
        place = np.array([threshold, cutoffs.share_declined(threshold)])
        if abs(place - before).max() < _LEAST_STEP and threshold != family.target.threshold:
            continue
        before = place
        cells = [Cell(f"{card.least_points(threshold):g}")] if card else []
        cells += [*cutoffs.counts(threshold), Cell(cutoffs.cost_ratio(threshold))]
        for by_name in cohorts.values():
            cells += [Cell(ratio.text) for ratio in _against_the_most_favoured(cutoffs, threshold, by_name)]
        in_use = mark and threshold == family.target.threshold
        name = f"{threshold:g} (in use)" if in_use else f"{threshold:g}"
        summary_table.add(name, *(replace(cell, marked=in_use) for cell in cells))
    return summary_table


def decision_tables(family: Binary, backtest: Backtest, cohorts: Cohorts, threshold: float) -> list[SummaryTable]:
    """For each protected field, what one threshold does to each of its groups."""
    cutoffs = Cutoffs(backtest, family.adverse)
    summary_tables = []
    for field, by_name in cohorts.items():
        header = ["Group", *COUNTS, "Approval rate", "Approval ratio"]
        summary_table = SummaryTable(f"Decisions by {field}", "", header)
        ratios = _against_the_most_favoured(cutoffs, threshold, by_name)
        for (name, rows), ratio in zip(by_name.items(), ratios, strict=True):
            cohort = cutoffs.take(rows)
            approved = share_cell(~cohort.declined(threshold), cohort.weight, cohort.backtest.groups)
            summary_table.add(name, *cohort.counts(threshold), approved, ratio)
        summary_tables.append(summary_table)
    return summary_tables


def _against_the_most_favoured(cutoffs: Cutoffs, threshold: float, cohorts: Mapping[str, Indices]) -> list[Cell]:
    ratios = approval_ratios(~cutoffs.declined(threshold), cutoffs.weight, cohorts, cutoffs.backtest.groups)
    return [ratios[name].cell if ratios else Cell("") for name in cohorts]


def with_best_cutoff(family: Family, backtest: Backtest) -> tuple[Target, str | None]:
    """The target with any cut-off chosen to suit these rows, and the grounds for it if that is a change."""
    target = family.target
    if not isinstance(family, Binary):
        return target, None
    positive_is_rarer = metrics.mean(backtest.outcomes.y, backtest.outcomes.weight) <= 0.5
    cutoffs = Cutoffs(backtest, int(positive_is_rarer))
    _, recall = cutoffs.precision_and_recall(target.threshold)
    if recall >= _FEW:
        return target, None
    best = cutoffs.best_f1_threshold()
    _, better_recall = cutoffs.precision_and_recall(best)
    if better_recall <= recall:
        return target, None
    rarer = quoted_class(target, int(positive_is_rarer))
    note = (
        f"A threshold of {target.threshold:g} catches {recall:.0%} of the held-out rows that are {rarer}. "
        f"{best:g} has the best F1, and catches {better_recall:.0%}."
    )
    return target.model_copy(update={"threshold": best}), note
