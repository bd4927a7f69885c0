"""What each cut-off on a binary model's probability would do. To be flagged is to get the adverse answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.families import metrics
from tabserve.families.backtest import Cell, Cohorts, SummaryTable

_SHARES_FLAGGED = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5)
_CANDIDATES = 200


@dataclass(frozen=True)
class Cutoffs:
    """Every array is `[rows]`. A threshold is always on the probability of the positive class."""

    probability: Floats
    is_positive: Mask
    weight: Floats
    flags_positive: bool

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
