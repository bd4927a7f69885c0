"""One of two classes. The one score of a row is the logit of the second, the positive class."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.names import fold
from tabserve.families import metrics
from tabserve.families.backtest import Backtest, Cohorts, SummaryTable
from tabserve.families.base import Focus
from tabserve.families.classes import Classes, softmax
from tabserve.families.shape import Columns, Shape
from tabserve.families.target import Target
from tabserve.families.thresholds import Cutoffs
from tabserve.families.totals import Totals
from tabserve.fields.field import Field

POSITIVE = 1
_FEW = 1 / 3
_FAVOURABLE = frozenset({"approved", "approve", "accepted", "accept", "granted", "good", "paid", "repaid"})


def likely_adverse(rarer: str, commoner: str) -> str:
    """Of two labels the rarer, unless that plainly names the good outcome."""
    return commoner if fold(rarer) in _FAVOURABLE else rarer


class Binary(Classes):
    task = "binary"
    has_adverse_answers = True

    @property
    def shape(self) -> Shape:
        return super().shape | {"threshold": self.target.threshold}

    def describe(self) -> str:
        positive = self.target.labels[POSITIVE]
        return f"{super().describe()}, where '{positive}' is the positive class and '{self.target.adverse}' the adverse"

    def promise(self) -> str:
        positive = self.target.labels[POSITIVE]
        rule = f"The answer is “{positive}” when its probability is at least {self.target.threshold:g}."
        return f"{super().promise()} {rule}"

    @property
    def shown(self) -> dict[int, str]:
        return {POSITIVE: self.target.labels[POSITIVE]}

    def probabilities(self, logits: Floats) -> Floats:
        return softmax(np.concatenate([np.zeros_like(logits), logits], axis=1))

    def choose(self, probabilities: Floats) -> Indices:
        return (probabilities[:, POSITIVE] >= self.target.threshold).astype(np.intp)

    def watched(self, probabilities: Floats) -> Indices:
        return np.full(len(probabilities), POSITIVE)

    def focus(self, columns: Columns) -> list[Focus]:
        column = self.probability_columns[POSITIVE]
        by_class = []
        for label, toward in zip(self.target.labels, (-1, 1), strict=True):
            by_class.append(Focus(column, POSITIVE, toward, is_adverse=label == self.target.adverse))
        return [by_class[chosen] for chosen in self.choose(self.expected(columns))]

    def monitored(self, columns: Columns) -> Floats:
        return columns[self.probability_columns[POSITIVE]]

    @property
    def monitored_field(self) -> Field:
        return Field(name="probability", column="probability", type="number")

    def totals(self, backtest: Backtest) -> Totals:
        weight = backtest.outcomes.weight
        return Totals(weight * backtest.outcomes.y, weight * backtest.expected[:, POSITIVE], weight, has_exposure=False)

    def summary_tables(self, backtest: Backtest, cohorts: Cohorts | None = None) -> list[SummaryTable]:
        positive = self.target.labels[POSITIVE]
        adverse = self.target.adverse or positive
        about = (
            f"The threshold is on the probability of “{positive}”, and a row is flagged when its answer is "
            f"“{adverse}”. Each threshold is the cheapest where a miss costs as many false flags as its cost ratio."
        )
        if cohorts:
            about += " A protected group's figure is its share not flagged, over that of the most favoured group."
        thresholds = _cutoffs(backtest, adverse == positive).summary_table(self.target.threshold, about, cohorts or {})
        return [thresholds, *super().summary_tables(backtest), self.totals(backtest).lift()]

    def with_best_cutoff(self, backtest: Backtest) -> tuple[Target, str | None]:
        positive_is_rarer = metrics.mean(backtest.outcomes.y, backtest.outcomes.weight) <= 0.5
        cutoffs = _cutoffs(backtest, positive_is_rarer)
        _, recall = cutoffs.precision_and_recall(self.target.threshold)
        if recall >= _FEW:
            return self.target, None
        best = cutoffs.best_f1_threshold()
        _, better_recall = cutoffs.precision_and_recall(best)
        if better_recall <= recall:
            return self.target, None
        rarer = self.target.labels[positive_is_rarer]
        note = (
            f"A threshold of {self.target.threshold:g} catches {recall:.0%} of the held-out rows that are '{rarer}'. "
            f"{best:g} has the best F1, and catches {better_recall:.0%}."
        )
        return self.target.model_copy(update={"threshold": best}), note


def _cutoffs(backtest: Backtest, flags_positive: bool) -> Cutoffs:
    outcomes = backtest.outcomes
    return Cutoffs(backtest.expected[:, POSITIVE], outcomes.y == POSITIVE, outcomes.weight, flags_positive)
