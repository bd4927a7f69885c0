"""Counting whom each threshold approves, and saying it."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.figures import plain
from tabserve.common.summary_table import BIN_ROWS
from tabserve.families.backtest import Backtest
from tabserve.families.binary import POSITIVE, Binary
from tabserve.learners.rating import Tariff
from tabserve.store.approvals import Approvals

_MOST_CUTS = 500


def approvals_of(
    family: Binary, probabilities: Floats, weights: Floats, tested: Backtest | None, source: str
) -> Approvals:
    """`probabilities` `[rows, classes]` are the served model's.

    The bad rate of a share is that of the safest such share of `tested`, or else what the model expects.
    """
    positive = probabilities[:, POSITIVE]
    cuts = np.unique(positive)
    if len(cuts) > _MOST_CUTS:
        steps = np.linspace(0, 1, _MOST_CUTS)
        cuts = np.unique(np.quantile(positive, steps, weights=weights, method="inverted_cdf"))
    below = np.cumsum(np.bincount(np.searchsorted(cuts, positive, side="right"), weights, len(cuts) + 1))
    shares = below / below[-1] if family.adverse == POSITIVE else 1 - below / below[-1]

    risks = bad = probabilities[:, family.adverse]
    if tested is not None:
        risks, weights = tested.expected[:, family.adverse], tested.outcomes.weight
        bad = (tested.outcomes.y == family.adverse).astype(float)
    order = np.argsort(risks, kind="stable")
    running = np.cumsum(weights[order])
    rates = np.cumsum((bad * weights)[order]) / running
    first = min(BIN_ROWS, len(order)) - 1  # the rate of fewer rows would give their outcomes away
    bad_rates = np.interp(shares * running[-1], running[first:], rates[first:])
    return Approvals(
        cuts=cuts.tolist(), shares=shares.round(6).tolist(), bad_rates=bad_rates.round(6).tolist(), source=source
    )


def describe_cutoff(threshold: float, approvals: Approvals | None, card: Tariff | None) -> str:
    """`card` is the model's, if it is a scorecard."""
    text = f"A threshold of {threshold:g}"
    if card and card.points:
        text += f", or {plain(card.least_points(threshold))} points and up,"
    if approvals is None:
        return f"{text} is set. To see what share it approves, name a table with --data."
    share, bad_rate = approvals.at(threshold)
    if not share:
        return f"{text} approves none of the table's rows."
    return f"{text} approves {share:.1%} of the table's rows. Their bad rate is {bad_rate:.1%}, {approvals.source}."
