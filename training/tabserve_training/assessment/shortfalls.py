"""Where a version falls short, on new rows, of what its training found: by more than chance, and enough to matter."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.common.figures import amount
from tabserve.families.amounts import LEVEL
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.classes import Classes
from tabserve.families.metrics import METRIC_NAMES, shown_score
from tabserve.families.tweedie import Poisson
from tabserve.families.wording import probability_of
from tabserve.store.manifest import Evaluation
from tabserve_training.assessment.calibration import FEWEST_EVENTS
from tabserve_training.assessment.comparison import Side, measure
from tabserve_training.assessment.jackknife import estimate
from tabserve_training.assessment.maturity import waits_for_outcomes
from tabserve_training.data.target.wording import measured
from tabserve_training.evaluation.totals import Totals

_COVERAGE_SLACK = 0.03
_LEVEL_SLACK = 0.05
_ERROR_SLACK = 0.1


def shortfalls(family: Family, backtest: Backtest, in_training: Evaluation | None) -> Iterator[str]:
    """Each is a clause about the version."""
    yield from _coverage(backtest)
    yield from _level(family, backtest)
    if in_training is not None and in_training.held_out:
        yield from _error(family, backtest, in_training)


def _coverage(backtest: Backtest) -> Iterator[str]:
    if backtest.coverage is None or backtest.coverage > LEVEL - _COVERAGE_SLACK:
        return
    held = estimate(lambda rows: {"held": backtest.take(rows).coverage or 0.0}, backtest)["held"]
    if held.upper < LEVEL:
        yield f"its {LEVEL:.0%} intervals hold {held.value:.0%} of these rows"


def _level(family: Family, backtest: Backtest) -> Iterator[str]:
    totals = Totals.of(family, backtest)
    sizes = abs(totals.actual).sum(), abs(totals.expected).sum()
    if abs(totals.actual.sum() - totals.expected.sum()) <= _LEVEL_SLACK * max(sizes):
        return

    def means(rows: Indices) -> dict[str, float]:
        actual, expected = totals.means(rows)
        return {"actual": actual, "expected": expected, "gap": actual - expected}

    found = estimate(means, backtest)
    if not found["gap"].is_clear or _events(totals) < FEWEST_EVENTS:
        return
    actual, expected = found["actual"].value, found["expected"].value
    if isinstance(family, Classes):
        clause = f"it expects {expected:.1%} of these rows to be {measured(family)}, and {actual:.1%} are"
        if isinstance(family, Binary):
            risk = probability_of(family.target, family.adverse)
            clause = f"its mean {risk} is {expected:.1%}, and the actual rate {actual:.1%}"
    else:
        clause = (
            f"it expects a mean {measured(family, per_unit=True)} of {amount(expected)}, and it is {amount(actual)}"
        )
    may_be_young = actual < expected and waits_for_outcomes(family)
    yield clause + ". That holds only if no outcome is still to come" * may_be_young


def _events(totals: Totals) -> float:
    """The rows where something happened; for a count, the number expected if that is more."""
    happened = float(np.count_nonzero(totals.actual))
    if isinstance(totals.family, Classes | Poisson):
        return max(happened, float(totals.expected.sum()))
    return happened


def _error(family: Family, backtest: Backtest, in_training: Evaluation) -> Iterator[str]:
    metric = family.deciding_metric
    found = in_training.scores[metric]
    usual = found.mean + found.sd
    if measure(family, backtest)[metric] <= max(usual, found.mean * (1 + _ERROR_SLACK)):
        return
    error = estimate(Side.of("", family, backtest).measure, backtest)[metric]
    if error.lower > usual:
        now, before = shown_score(metric, error.value), shown_score(metric, found.mean)
        yield f"its {METRIC_NAMES[metric]} is {now}, where training found {before}"
