"""The figures that a scorecard is judged by: weight of evidence, information value, Gini, KS and correlations."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.summary_table import BIN_ROWS, SummaryTable
from tabserve.families.binary import POSITIVE
from tabserve.families.metrics import area_under_roc
from tabserve.families.wording import probability_of
from tabserve.learners.rating import Experience, Points
from tabserve.tariffs.book import Page, RateBook
from tabserve_training.evaluation.cutoffs import count_text
from tabserve_training.evaluation.totals import Totals

_MOST_CORRELATIONS = 5
_REVERSED = -0.3  # a correlation
_ROUNDING = 1e-12


@dataclass(frozen=True)
class ScorecardSection:
    formula: str
    whole: list[SummaryTable]
    characteristics: list[SummaryTable]


def scorecard_section(
    book: RateBook, points: Points, columns: Floats, weights: Floats, totals: Totals, *, is_held_out: bool
) -> ScorecardSection:
    """`columns` and `weights` are those of the rows that the card was fitted to."""
    pages = [page for page in book.pages if len(page.rows) == 1]
    counted = {page.name: (page, page.table.experience) for page in pages if page.table.experience}
    about = "Under 0.02 a characteristic tells little on its own, and over 0.5 it deserves a check for a leak."
    values = SummaryTable("Information value", about, ["Characteristic", "Information value"])
    by_name = {name: _information_value(experience) for name, (_, experience) in counted.items()}
    for name in sorted(by_name, key=lambda name: -by_name[name]):
        values.add(name, f"{by_name[name]:.3f}")
    whole = [_separation(totals, is_held_out), values, _correlations(pages, columns, weights)]
    characteristics = [_characteristic(*each) for each in counted.values()]
    return ScorecardSection(_formula(book, points), [table for table in whole if table.rows], characteristics)


def _formula(book: RateBook, points: Points) -> str:
    risk = probability_of(book.target, POSITIVE if points.per_logit < 0 else 0)
    doubling = abs(points.per_logit) * math.log(2)
    return f"The {risk} is 1 / (1 + 2 ^ ((points − {points.even:.4f}) / {doubling:.6g}))."


def _shares(experience: Experience) -> tuple[Floats, Floats]:
    """Of all goods and of all bads. A row that lacks either gets half an account of both."""
    bads = np.array(experience.events)
    goods = np.array(experience.exposures) - bads
    half = 0.5 * (np.minimum(goods, bads) <= 0)
    is_empty = goods + bads <= 0
    return (np.where(is_empty, 1, (goods + half) / goods.sum()), np.where(is_empty, 1, (bads + half) / bads.sum()))


def _information_value(experience: Experience) -> float:
    goods, bads = _shares(experience)
    return float((goods - bads) @ np.log(goods / bads))


def _characteristic(page: Page, experience: Experience) -> SummaryTable:
    about = f"Information value {_information_value(experience):.3f}."
    evidence = np.log(np.divide(*_shares(experience)))
    if _is_reversed(page.grid, evidence, np.array(experience.exposures)):
        about += " Its points run against its WoE, so the riskier accounts get more. Check that you can defend this."
    table = SummaryTable(page.name, about, ["", "Accounts", "Bad", "Bad rate", "WoE"])
    for row, accounts, bads, weight in zip(
        page.rows[0], experience.exposures, experience.events, evidence, strict=True
    ):
        if accounts < BIN_ROWS:
            table.add(row.label[:300], f"under {BIN_ROWS}", "", "", "")
        else:
            table.add(
                row.label[:300], count_text(accounts), count_text(bads), f"{bads / accounts:.1%}", f"{weight:.3f}"
            )
    return table


def _is_reversed(points: Floats, evidence: Floats, accounts: Floats) -> bool:
    """Beside the characteristics that go with it, one can have the opposite of its effect alone."""
    covariances = np.cov(points, evidence, aweights=accounts, ddof=0)
    return bool(covariances[0, 1] < _REVERSED * np.sqrt(covariances.diagonal().prod()) - _ROUNDING)


def _separation(totals: Totals, is_held_out: bool) -> SummaryTable:
    rows = "held-out rows" if is_held_out else "rows that are not held out"
    about = f"On {rows}. Gini is twice the AUC less one. KS is the widest gap between the bads' and the goods' scores."
    table = SummaryTable("Separation", about, ["Measure", "Value"])
    is_bad = totals.actual > 0
    if is_bad.all() or not is_bad.any():
        return table
    _, ranks = np.unique(totals.rate, return_inverse=True)
    bads, goods = (np.cumsum(np.bincount(ranks, totals.weight * own)) for own in (is_bad, ~is_bad))
    table.add("Gini", f"{2 * area_under_roc(is_bad, totals.rate, totals.weight) - 1:.3f}")
    table.add("KS", f"{np.abs(bads / bads[-1] - goods / goods[-1]).max():.3f}")
    return table


def _correlations(pages: list[Page], columns: Floats, weights: Floats) -> SummaryTable:
    about = "Between the points of two characteristics. Two that go together share the credit for one risk."
    table = SummaryTable("Strongest correlations", about, ["Characteristics", "Correlation"])
    by_name = {page.name: page.grid[page.table.cells_of(columns)] for page in pages}
    names = [name for name, points in by_name.items() if np.ptp(points)]
    if len(names) < 2:
        return table
    covariances = np.cov([by_name[name] for name in names], aweights=weights)
    spreads = np.sqrt(covariances.diagonal())
    correlations = covariances / np.outer(spreads, spreads)
    pairs = sorted(combinations(range(len(names)), 2), key=lambda pair: -abs(correlations[pair]))
    for first, second in pairs[:_MOST_CORRELATIONS]:
        table.add(f"{names[first]} and {names[second]}", f"{correlations[first, second]:.2f}")
    return table
