"""A model's prices beside today's. A premium carries loadings, so the two are compared at an equal total."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import TabserveError
from tabserve.common.figures import amount, figure
from tabserve.common.summary_table import BIN_ROWS, Cell, SummaryTable
from tabserve.families import metrics
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve_training.assessment.comparison import Comparison, Curves, Side, capitalised, compare
from tabserve_training.assessment.jackknife import FEWEST_GROUPS
from tabserve_training.data.groups import group_sums
from tabserve_training.data.target.wording import measured
from tabserve_training.evaluation.limits import Z

Basis = Literal["amount", "rate"]
"""Whether a premium is for the row's own exposure, or for one unit of it."""

_CHANGES = (-0.3, -0.15, -0.05, 0.05, 0.15, 0.3)
_IN_DOUBT = (0.3, 0.7)


def premium_basis(column: str, premium: Floats, expected: Floats, exposure: Floats) -> Basis:
    """An amount grows in proportion to the exposure, and a rate does not, once the risk is allowed for."""
    spread = np.log(exposure) - np.log(exposure).mean()
    if np.allclose(spread, 0):
        return "amount"  # at an equal total the two are the same
    rate = expected / exposure
    loading = np.log(premium / rate) if (rate > 0).all() else np.log(premium)
    slope = spread @ loading / (spread @ spread)
    misses = spread * (loading - loading.mean() - slope * spread)
    margin = Z * np.sqrt(misses @ misses) / (spread @ spread)
    if len(premium) < FEWEST_GROUPS:
        margin = np.inf
    if slope + margin < _IN_DOUBT[0]:
        return "rate"
    if slope - margin > _IN_DOUBT[1]:
        return "amount"
    raise TabserveError(
        f"The table does not show whether '{column}' is for each row's own exposure or for one unit of it, such as a "
        "year. Pass --current-is amount for the first, or --current-is rate for the second."
    )


def compare_prices(name: str, family: Family, backtest: Backtest, column: str, premium: Floats) -> Comparison:
    """`premium`, `[rows]`, is for each row's own exposure."""
    outcomes = backtest.outcomes
    total = float(outcomes.weight @ outcomes.y)
    if total <= 0 or outcomes.weight @ backtest.expected <= 0:
        raise TabserveError(f"'{column}' cannot be scaled to outcomes or predictions that total zero or less.")

    def scaled(prices: Floats, to: float) -> Floats:
        scaled: Floats = prices * (to / (outcomes.weight @ prices))
        return scaled

    today = f"today's '{column}'"
    ours = replace(backtest, expected=scaled(backtest.expected, total))
    theirs = replace(backtest, expected=scaled(premium, total))
    found = compare(Side.of(name, family, ours), Side.of(today, family, theirs), family.deciding_metric, backtest)

    lift = double_lift(ours, theirs, ours.expected / theirs.expected)
    new_premium = scaled(backtest.expected, float(outcomes.weight @ premium))
    changes = loss_ratios(backtest, premium, new_premium, change_bands(new_premium / premium - 1, _CHANGES))
    about = (
        f"The new prices are those of {name}, scaled to today's total premium. A loss ratio is the total of "
        f"{family.target.column} over the premium. If the model is right, today's rises down the table, and the new "
        "one is level."
    )
    names = measured(family, per_unit=True), name, today
    return replace(
        found,
        basis="At an equal total,",
        tables=[double_lift_table(lift, *names), loss_ratio_table(changes, about)],
        charts=[double_lift_chart(lift, *names)],
        figures={"double_lift": lift, "price_changes": changes},
    )


def double_lift(ours: Backtest, theirs: Backtest, ratios: Floats) -> list[dict[str, float]]:
    """From the rows that the model prices furthest below today's, to those that it prices furthest above."""
    outcomes = ours.outcomes
    amounts = {"actual": outcomes.y, "model": ours.expected, "current": theirs.expected}
    lines = []
    for rows in metrics.bands(ratios, outcomes.rate_weight):
        units = outcomes.rate_weight[rows].sum()
        means = {key: float(outcomes.weight[rows] @ values[rows] / units) for key, values in amounts.items()}
        lines.append({"rows": len(rows), **means})
    return lines


def double_lift_table(lift: list[dict[str, float]], outcome: str, name: str, today: str) -> SummaryTable:
    about = (
        f"From the rows that {name} prices furthest below {today} to those furthest above. Each figure is the mean "
        f"{outcome}, with both prices scaled to the actual total."
    )
    summary_table = SummaryTable("Double lift", about, ["Band", "Rows", "Actual", capitalised(name), "Today"])
    for number, line in enumerate(lift, 1):
        means = [amount(line[key]) for key in ("actual", "model", "current")]
        summary_table.add(str(number), f"{line['rows']:,}", *means)
    return summary_table


def double_lift_chart(lift: list[dict[str, float]], outcome: str, name: str, today: str) -> Curves:
    points = {}
    for key, curve in {"actual": "actual", "model": name, "current": today}.items():
        points[capitalised(curve)] = np.array([(number, line[key]) for number, line in enumerate(lift, 1)])
    about = "The better price follows the actual line more closely."
    across = "Band of the new price over today's, lowest first"
    return Curves("Double lift", about, points, across, f"Mean {outcome}")


def change_bands(changes: Floats, edges: Sequence[float]) -> dict[str, Indices]:
    """The rows of each band that has any, and then all. A change at an edge goes toward zero."""
    ends = [f"{change:+.0%}" if change else "0%" for change in edges]
    names = [f"below {ends[0]}", *map(" to ".join, pairwise(ends)), f"above {ends[-1]}"]
    bands = np.where(changes > 0, np.searchsorted(edges, changes), np.searchsorted(edges, changes, side="right"))
    parts = {names[band]: np.flatnonzero(bands == band) for band in np.unique(bands)}
    return parts | {"All": np.arange(len(changes))}


def loss_ratios(
    backtest: Backtest, premium: Floats, new_premium: Floats, bands: dict[str, Indices]
) -> list[dict[str, Any]]:
    weight = backtest.outcomes.weight
    losses = weight * backtest.outcomes.y
    charged = weight * premium
    lines = []
    for name, rows in bands.items():
        today = charged[rows].sum()
        new = weight[rows] @ new_premium[rows]
        ratio = losses[rows].sum() / today
        groups = None if backtest.groups is None else backtest.groups[rows]
        misses = group_sums(losses[rows] - ratio * charged[rows], groups)
        line = {
            "change": name,
            "rows": len(rows),
            "share_of_premium": today / charged.sum(),
            "loss_ratio": ratio,
            "margin": Z * np.sqrt(misses @ misses) / today if len(misses) >= BIN_ROWS else None,
            "new_loss_ratio": losses[rows].sum() / new if new > 0 else None,
        }
        lines.append(line)
    return lines


def loss_ratio_table(changes: list[dict[str, Any]], about: str) -> SummaryTable:
    header = ["Price change", "Rows", "Share of premium", "Loss ratio today", "At the new price"]
    summary_table = SummaryTable("Loss ratio by price change", about, header)
    for line in changes:
        margin = line["margin"]
        today = Cell(_percent(line["loss_ratio"]), "" if margin is None else f"± {_percent(margin)}")
        share = f"{line['share_of_premium']:.1%}"
        summary_table.add(line["change"], f"{line['rows']:,}", share, today, _percent(line["new_loss_ratio"]))
    return summary_table


def _percent(ratio: float | None) -> str:
    return "" if ratio is None else f"{figure(100 * ratio, 3)}%"
