"""A binary model's decisions beside those of today's score, at an equal approval rate."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.common.summary_table import SummaryTable
from tabserve.families import metrics
from tabserve.families.backtest import Backtest
from tabserve.families.binary import Binary
from tabserve_training.assessment.comparison import Comparison, Curves, Side, capitalised, compare
from tabserve_training.data.target.wording import measured
from tabserve_training.evaluation.cutoffs import Cutoffs, count_text
from tabserve_training.evaluation.limits import share_cell

_CURVE_POINTS = 20


def higher_is_riskier(family: Binary, backtest: Backtest, score: Floats) -> bool:
    """A score may run either way: it is taken the way that ranks these outcomes better."""
    return not _area(Cutoffs(backtest, family.adverse), score) < 0.5


def compare_decisions(name: str, family: Binary, backtest: Backtest, column: str, current: Floats) -> Comparison:
    """`current`, `[rows]`, is today's score, turned so that higher is riskier. It need not be a probability."""
    cutoffs = Cutoffs(backtest, family.adverse)
    risk = backtest.expected[:, family.adverse]
    today = f"today's '{column}'"

    def side(name: str, score: Floats) -> Side:
        def measure(rows: Indices) -> dict[str, float]:
            return {"auc": _area(cutoffs.take(rows), score[rows])}

        return Side(name, measure)

    found = compare(side(name, risk), side(today, current), "auc", backtest)
    approved = 1 - cutoffs.share_declined(family.target.threshold)
    if not 0 < approved < 1:
        approved = 1 - metrics.mean(cutoffs.is_bad, cutoffs.weight)
    theirs = safest(current, cutoffs.weight, approved)
    approved = metrics.mean(theirs, cutoffs.weight)
    ours = safest(_without_ties(risk), cutoffs.weight, approved)

    titles = ["Approved by both", "Swapped in", "Swapped out", "Declined by both"]
    titles += ["All that the model approves", "All that today's score approves"]
    parts = dict(zip(titles, swap_parts(ours, theirs), strict=True))
    about = (
        f"Both approve {approved:.1%} of the rows. Those swapped in are approved only by {name}, and those swapped out "
        f"only by {today}. A bad row is one that was {measured(family)}."
    )
    summary_table = SummaryTable("Swap set", about, ["", "Rows", "Bad", "Bad rate"])
    figures = {}
    for title, is_member in parts.items():
        part = cutoffs.take(np.flatnonzero(is_member))
        size = float(part.weight.sum())
        bad = float(part.weight[part.is_bad].sum())
        rate = share_cell(part.is_bad, part.weight, part.backtest.groups) if size else ""
        summary_table.add(title, count_text(size), count_text(bad), rate)
        figures[title] = {"rows": size, "bad_rate": bad / size if size else None}

    swaps = {"swapped_in": figures["Swapped in"], "swapped_out": figures["Swapped out"]}
    chart = _bad_rates(family, cutoffs, {name: risk, today: current})
    return replace(found, tables=[summary_table], charts=[chart], figures={"approval_rate": approved, **swaps})


def swap_parts(ours: Mask, theirs: Mask) -> list[Mask]:
    """From two sets of approvals: both, swapped in, swapped out, neither, and each whole."""
    return [ours & theirs, ours & ~theirs, ~ours & theirs, ~ours & ~theirs, ours, theirs]


def _area(cutoffs: Cutoffs, risk: Floats) -> float:
    with np.errstate(all="ignore"):
        return metrics.area_under_roc(cutoffs.is_bad, risk, cutoffs.weight)


def safest(risk: Floats, weight: Floats, share: float) -> Mask:
    """The rows up to the cut that comes nearest to this share. Equal scores stay together, as under a real cut-off."""
    _, rank = np.unique(risk, return_inverse=True)
    reached = np.cumsum(np.bincount(rank, weight)) / weight.sum()
    cuts = reached[:-1] if len(reached) > 1 else reached
    is_taken: Mask = rank <= np.abs(cuts - share).argmin()
    return is_taken


def _without_ties(risk: Floats) -> Floats:
    """Ranks, so that any number of rows can be approved."""
    ranks = np.empty(len(risk))
    ranks[metrics.rising_order(risk)] = np.arange(len(risk))
    return ranks


def _bad_rates(family: Binary, cutoffs: Cutoffs, risks: dict[str, Floats]) -> Curves:
    weight = cutoffs.weight
    bad_weight = weight * cutoffs.is_bad
    points = {}
    for name, risk in risks.items():
        bands = metrics.bands(risk, weight, _CURVE_POINTS)
        approved = np.cumsum([weight[rows].sum() for rows in bands])
        bad = np.cumsum([bad_weight[rows].sum() for rows in bands])
        points[capitalised(name)] = np.column_stack([approved / weight.sum(), bad / approved])
    up = f"Share of the approved that were {measured(family)}"
    return Curves("Bad rate by approval rate", "The lower line is better.", points, "Share approved", up, shares=True)
