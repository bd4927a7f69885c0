"""The report's part on choosing a binary model's threshold, ready for its template."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.learners.rating import Tariff
from tabserve_training.evaluation.accuracy import confusion_matrix
from tabserve_training.evaluation.audit import Cohorts
from tabserve_training.evaluation.cutoffs import COUNTS, Cutoffs, decision_tables, terms, thresholds_table
from tabserve_training.evaluation.disparities import approval_gaps

_STEPS = 20


@dataclass(frozen=True)
class Choice:
    threshold: float
    points: str
    """The least that a scorecard approves at it, or nothing."""
    declined: float
    """As a share of the rows."""
    counts: dict[str, Cell]
    cost_ratio: str
    by_group: list[SummaryTable]
    disparities: Sequence[str]


@dataclass(frozen=True)
class Explorer:
    terms: str
    choices: list[Choice]
    overview: SummaryTable
    confusion_matrix: SummaryTable


def explorer(family: Family, backtest: Backtest, cohorts: Cohorts, card: Tariff | None = None) -> Explorer | None:
    """None for a family without a threshold. `card` is the model's if it is a scorecard."""
    if not isinstance(family, Binary):
        return None
    cutoffs = Cutoffs(backtest, family.adverse)
    choices = []
    for threshold in cutoffs.choices(family.target.threshold, _STEPS):
        choice = Choice(
            threshold=threshold,
            points=f"{card.least_points(threshold):g}" if card else "",
            declined=cutoffs.share_declined(threshold),
            counts=dict(zip(COUNTS, cutoffs.counts(threshold), strict=True)),
            cost_ratio=cutoffs.cost_ratio(threshold),
            by_group=decision_tables(family, backtest, cohorts, threshold),
            disparities=approval_gaps(~cutoffs.declined(threshold), cutoffs.weight, cohorts, backtest.groups),
        )
        choices.append(choice)
    overview = thresholds_table(family, backtest, cohorts, mark=False, card=card)
    return Explorer(terms(family, backtest), choices, overview, confusion_matrix(family, backtest))
