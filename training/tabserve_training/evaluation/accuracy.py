"""The tables that show whether a model's answers can be trusted. It needs only NumPy."""

from __future__ import annotations

import numpy as np

from tabserve.common.figures import amount
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families import metrics
from tabserve.families.amounts import LEVEL
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.classes import Classes
from tabserve.families.multiclass import Multiclass
from tabserve_training.evaluation.cutoffs import count_text
from tabserve_training.evaluation.limits import share_cell
from tabserve_training.evaluation.totals import Totals


def accuracy_tables(family: Family, backtest: Backtest) -> list[SummaryTable]:
    """None depends on a threshold: `cutoffs` has a binary model's decisions."""
    tables = [Totals.of(family, backtest).lift()]
    if isinstance(family, Multiclass):
        tables.append(confusion_matrix(family, backtest))
    is_mostly_zero = family.has_factors and np.mean(backtest.outcomes.y == 0) > 0.5
    if backtest.covered is not None and not is_mostly_zero:
        tables.append(_coverage(backtest))
    return tables


def confusion_matrix(family: Classes, backtest: Backtest) -> SummaryTable:
    labels = family.target.labels
    about = f"At a threshold of {family.target.threshold:g}." if isinstance(family, Binary) else ""
    summary_table = SummaryTable("Confusion matrix", about, ["", *(f"Predicted {label}" for label in labels)])
    outcomes = backtest.outcomes
    chosen = family.choose(backtest.expected)
    for actual, label in enumerate(labels):
        counts = np.bincount(chosen, outcomes.weight * (outcomes.y == actual), minlength=len(labels))
        cells = [Cell(count_text(count), marked=position == actual) for position, count in enumerate(counts)]
        summary_table.add(f"Actually {label}", *cells)
    return summary_table


def _coverage(backtest: Backtest) -> SummaryTable:
    about = f"How often the {LEVEL:.0%} interval held the actual value, from the lowest predictions to the highest."
    summary_table = SummaryTable("Interval coverage", about, ["Mean prediction", "Rows", "Covered"])
    for rows in metrics.bands(backtest.expected, backtest.outcomes.weight, 5):
        band = backtest.take(rows)
        summary_table.add(amount(metrics.mean(band.expected, band.outcomes.weight)), *_covered(band))
    summary_table.add("All", *_covered(backtest))
    return summary_table


def _covered(backtest: Backtest) -> tuple[str, Cell]:
    assert backtest.covered is not None
    return f"{len(backtest.covered):,}", share_cell(backtest.covered, backtest.outcomes.weight, backtest.groups)
