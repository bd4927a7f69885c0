"""What each cut-off on a binary model's probability would do. To be flagged is to get the adverse answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families import metrics
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import POSITIVE, Binary
from tabserve.families.target import Target
from tabserve_training.evaluation.audit import Cohorts

_SHARES_FLAGGED = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)
_CANDIDATES = 200
_FEW = 1 / 3


@dataclass(frozen=True)
class Cutoffs:
    """Every array is `[rows]`. A threshold is always on the probability of the positive class."""

    probability: Floats
    is_positive: Mask
    weight: Floats
    flags_positive: bool

    @classmethod
    def of(cls, backtest: Backtest, flags_positive: bool) -> Cutoffs:
        outcomes = backtest.outcomes
        return cls(backtest.expected[:, POSITIVE], outcomes.y == POSITIVE, outcomes.weight, flags_positive)

    def flagged(self, threshold: float) -> Mask:
        flagged: Mask = (self.probability >= threshold) == self.flags_positive
        return flagged

    def precision_and_recall(self, threshold: float) -> tuple[float, float]:
        flagged = self.flagged(threshold)
        deserved = self.is_positive == self.flags_positive
        caught = self.weight[flagged & deserved].sum()
        if not caught:
            return 0.0, 0.0
        return caught / self.weight[flagged].sum(), caught / self.weight[deserved].sum()

    def f1(self, threshold: float) -> float:
        precision, recall = self.precision_and_recall(threshold)
        return 2 * precision * recall / (precision + recall) if recall else 0.0

    def best_f1_threshold(self) -> float:
        candidates = self._thresholds(np.linspace(0, 1, _CANDIDATES))
        return max(candidates, key=self.f1, default=0.5)

    def summary_table(self, current: float, about: str, cohorts: Cohorts) -> SummaryTable:
        header = ["Threshold", "Flagged", "Precision", "Recall", "Cost ratio"]
        for field, by_name in cohorts.items():
            header += [f"{field}: {name}" for name in by_name]
        summary_table = SummaryTable("Thresholds", about, header)

        shares = np.array(_SHARES_FLAGGED)
        usual = self._thresholds(1 - shares if self.flags_positive else shares)
        for threshold in sorted({*usual, 0.5, current}):
            flagged = self.flagged(threshold)
            figures = [metrics.mean(flagged, self.weight), *self.precision_and_recall(threshold)]
            texts = [f"{share:.1%}" for share in figures]
            texts.append(f"{self._cost_ratio(threshold):.3g}")
            for by_name in cohorts.values():
                texts += self._against_the_most_favoured(flagged, by_name)
            in_use = threshold == current
            name = f"{threshold:g} (in use)" if in_use else f"{threshold:g}"
            summary_table.add(name, *(Cell(text, marked=in_use) for text in texts))
        return summary_table

    def _thresholds(self, quantiles: Floats) -> list[float]:
        """Rounded to what a person would write."""
        rounded = {float(f"{cut:.2g}") for cut in np.quantile(self.probability, quantiles)}
        return sorted(cut for cut in rounded if 0 < cut < 1)

    def _cost_ratio(self, threshold: float) -> float:
        """The threshold is the cheapest where a miss costs this many times a false flag."""
        risk = threshold if self.flags_positive else 1 - threshold
        return (1 - risk) / risk

    def _against_the_most_favoured(self, flagged: Mask, cohorts: Mapping[str, Indices]) -> list[str]:
        passed = [metrics.mean(~flagged[rows], self.weight[rows]) for rows in cohorts.values()]
        best = max(passed, default=0.0)
        return [f"{share / best:.2f}" if best else "" for share in passed]


def thresholds_table(family: Binary, backtest: Backtest, cohorts: Cohorts) -> SummaryTable:
    target = family.target
    positive = target.labels[POSITIVE]
    adverse = target.adverse or positive
    about = (
        f"The threshold is on the probability of “{positive}”, and a row is flagged when its answer is "
        f"“{adverse}”. Each threshold is the cheapest where a miss costs as many false flags as its cost ratio."
    )
    if cohorts:
        about += " A protected group's figure is its share not flagged, over that of the most favoured group."
    return Cutoffs.of(backtest, adverse == positive).summary_table(target.threshold, about, cohorts)


def with_best_cutoff(family: Family, backtest: Backtest) -> tuple[Target, str | None]:
    """The target with any cut-off chosen to suit these rows, and the grounds for it if that is a change."""
    target = family.target
    if not isinstance(family, Binary):
        return target, None
    positive_is_rarer = metrics.mean(backtest.outcomes.y, backtest.outcomes.weight) <= 0.5
    cutoffs = Cutoffs.of(backtest, positive_is_rarer)
    _, recall = cutoffs.precision_and_recall(target.threshold)
    if recall >= _FEW:
        return target, None
    best = cutoffs.best_f1_threshold()
    _, better_recall = cutoffs.precision_and_recall(best)
    if better_recall <= recall:
        return target, None
    rarer = target.labels[positive_is_rarer]
    note = (
        f"A threshold of {target.threshold:g} catches {recall:.0%} of the held-out rows that are '{rarer}'. "
        f"{best:g} has the best F1, and catches {better_recall:.0%}."
    )
    return target.model_copy(update={"threshold": best}), note
