"""The tables that show whether a model's answers can be trusted. It needs only NumPy."""

from __future__ import annotations

import numpy as np

from tabserve.common.figures import figure
from tabserve.common.summary_table import BIN_ROWS, Cell, SummaryTable
from tabserve.families.amounts import LEVEL
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.classes import Classes
from tabserve.families.metrics import ranked_bins
from tabserve_training.evaluation.audit import Cohorts
from tabserve_training.evaluation.cutoffs import thresholds_table
from tabserve_training.evaluation.limits import share_cell
from tabserve_training.evaluation.totals import Totals


def accuracy_tables(family: Family, backtest: Backtest, cohorts: Cohorts | None = None) -> list[SummaryTable]:
    tables = []
    if isinstance(family, Binary):
        tables.append(thresholds_table(family, backtest, cohorts or {}))
    if isinstance(family, Classes):
        tables.append(_confusion_matrix(family, backtest))
    if totals := Totals.of(family, backtest):
        tables.append(totals.lift())
    if backtest.covered is not None:
        tables.append(_coverage(backtest))
    return tables


def _confusion_matrix(family: Classes, backtest: Backtest) -> SummaryTable:
    labels = family.target.labels
    summary_table = SummaryTable("Confusion matrix", "", ["", *(f"Predicted {label}" for label in labels)])
    chosen = family.choose(backtest.expected)
    for actual, label in enumerate(labels):
        counts = np.bincount(chosen[backtest.outcomes.y == actual], minlength=len(labels))
        cells = [Cell(f"{count:,}", marked=position == actual) for position, count in enumerate(counts)]
        summary_table.add(f"Actually {label}", *cells)
    return summary_table


def _coverage(backtest: Backtest) -> SummaryTable:
    assert backtest.covered is not None
    about = f"How often the {LEVEL:.0%} interval held the actual value, from the lowest predictions to the highest."
    summary_table = SummaryTable("Interval coverage", about, ["Mean prediction", "Rows", "Covered"])
    weight = backtest.outcomes.weight
    for rows in ranked_bins(backtest.expected, 5, BIN_ROWS):
        covered = share_cell(backtest.covered[rows], weight[rows])
        summary_table.add(figure(backtest.expected[rows].mean()), f"{len(rows):,}", covered)
    summary_table.add("All", f"{len(weight):,}", share_cell(backtest.covered, weight))
    return summary_table
