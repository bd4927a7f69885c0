"""Outcomes by cohort, for each protected field. It needs only NumPy."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.classes import Classes
from tabserve.fields.field import Field
from tabserve_training.data.summaries import distribution, title
from tabserve_training.data.target.wording import shown_outputs
from tabserve_training.evaluation.limits import mean_cell, share_cell

MIN_COHORT_ROWS = 10
_NUMERIC_COHORTS = 4

Cohorts = Mapping[str, Mapping[str, Indices]]
"""For each protected field, the rows of each of its values."""


def cohorts(field: Field, values: Floats, most: int = _NUMERIC_COHORTS) -> dict[str, Indices]:
    """The rows of each category, or of each of `most` ranges of about equal size, by its name."""
    bins = distribution(field, values, most)
    membership = np.searchsorted(bins.edges, values)
    membership[np.isnan(values)] = len(bins.edges) + 1
    found: dict[str, Indices] = {}
    for position in np.unique(membership).tolist():
        name = bins.labels[position]
        while name in found:  # narrow ranges can round to the same words
            name += " "
        found[name] = np.flatnonzero(membership == position)
    return found


def large_cohorts(field: Field, values: Floats, most: int = _NUMERIC_COHORTS) -> dict[str, Indices]:
    return {name: rows for name, rows in cohorts(field, values, most).items() if len(rows) >= MIN_COHORT_ROWS}


def audit(family: Family, field: Field, values: Floats | None, backtest: Backtest) -> SummaryTable:
    """`values` are the field's in the judged rows, or None where the table lacks it."""
    if values is None:
        return SummaryTable(title(field), "The table has no such column, so it cannot be audited.", [])
    large = large_cohorts(field, values)
    left_out = len(cohorts(field, values)) - len(large)
    about = f"Groups left out for having under {MIN_COHORT_ROWS} rows: {left_out}." if left_out else ""
    summary_table = SummaryTable(title(field), about, ["Group", "Rows", *_figures(family, backtest)])
    for name, rows in large.items():
        cells = _figures(family, backtest.take(rows))
        summary_table.add(name, f"{len(rows):,}", *cells.values())
    return summary_table


def _figures(family: Family, backtest: Backtest) -> dict[str, Cell]:
    """What is compared between one cohort of rows and another."""
    if isinstance(family, Classes):
        return _class_figures(family, backtest)
    assert backtest.covered is not None
    weight = backtest.outcomes.weight
    errors = backtest.expected - backtest.outcomes.y
    return {
        "Mean actual": mean_cell(backtest.outcomes.y, weight),
        "Mean predicted": mean_cell(backtest.expected, weight),
        "Error (MAE)": mean_cell(abs(errors), weight),
        "Calibration (predicted − actual)": mean_cell(errors, weight),
        "Interval coverage": share_cell(backtest.covered, weight),
    }


def _class_figures(family: Classes, backtest: Backtest) -> dict[str, Cell]:
    y, weight = backtest.outcomes.y, backtest.outcomes.weight
    chosen = family.choose(backtest.expected)
    cells = {}
    for position, label in shown_outputs(family).items():
        cells[f"Actually {label}"] = share_cell(y == position, weight)
        cells[f"Predicted {label}"] = share_cell(chosen == position, weight)
    claimed, came_true = family.claims(backtest.outcomes, backtest.expected)
    cells["Error rate"] = share_cell(chosen != y, weight)
    cells["Calibration (probability − outcome)"] = mean_cell(claimed - came_true, weight)
    return cells
