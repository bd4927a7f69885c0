"""A threshold from an approval rate, from a score, or from what loans gain and lose."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import TabserveError
from tabserve.common.figures import amount
from tabserve.families.binary import POSITIVE, Binary
from tabserve.learners.rating import Tariff
from tabserve.store.approvals import Approvals
from tabserve_training.additive.edges import roundest
from tabserve_training.revision.applicants import Applicants

_JUST_BELOW = 0.01  # of a point


def by_approval_rate(approvals: Approvals, percent: float) -> float:
    """The nearest that can be had, since rows with one score are all approved or all declined."""
    if not 1 <= percent < 100:
        raise TabserveError(f"--approve is a percentage from 1 to below 100, such as 80, not {percent:g}.")
    shares = np.array(approvals.shares)
    misses = np.where((shares > 0) & (shares < 1), np.abs(shares - percent / 100), np.inf)
    return roundest(*approvals.span(int(misses.argmin())))


def by_points(card: Tariff | None, least: float) -> float:
    """That which approves a score of `least`, and none below it."""
    if card is None or card.points is None:
        raise TabserveError("--points is for a scorecard, and this version is not one. Train one with --recipe rating.")
    low, high = sorted(card.points.probability(least - below) for below in (_JUST_BELOW / 10, _JUST_BELOW))
    if not 1e-6 < low < high < 1 - 1e-6:
        raise TabserveError(
            f"{least:g} points is off this card's scale, which has even odds at {card.points.even:.0f}."
        )
    return roundest(low, high)


def by_money(family: Binary, applicants: Applicants, approvals: Approvals) -> tuple[float, str]:
    """That with the highest expected profit, and what it earns beside the present one."""
    gains, losses = applicants.amounts.T
    if applicants.weights @ losses <= 0:
        raise TabserveError("--loss is what a bad loan loses, as a positive amount.")
    risks = applicants.probabilities[:, family.adverse]
    profits = applicants.weights * ((1 - risks) * gains - risks * losses)

    def earned(thresholds: Floats) -> Floats:
        positive = applicants.probabilities[:, POSITIVE]
        order = np.argsort(positive)
        below: Floats = np.append(0, profits[order].cumsum())[np.searchsorted(positive[order], thresholds)]
        return below if family.adverse == POSITIVE else profits.sum() - below

    by_cut = earned(np.array([*approvals.cuts, np.inf]))
    if by_cut.max() <= 0:
        raise TabserveError("With this gain and loss, no threshold is expected to make a profit on the table's rows.")
    low, high = approvals.span(int(by_cut.argmax()))
    best = roundest(low, high if high < 1 else (low + 1) / 2)
    new, old = earned(np.array([best, family.target.threshold]))
    against = f"against {amount(old)} at {family.target.threshold:g}"
    return best, f"On these {len(profits):,} rows the expected profit is {amount(new)}, {against}."
