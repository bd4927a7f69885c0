"""Outcomes by cohort, for each protected field. It needs only NumPy."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.backtest import Backtest, SummaryTable
from tabserve.families.base import Family
from tabserve.fields.field import Field
from tabserve_training.data.summaries import distribution, title

MIN_COHORT_ROWS = 10
_NUMERIC_COHORTS = 4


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
    summary_table = SummaryTable(title(field), about, ["Group", "Rows", *family.summarise(backtest)])
    for name, rows in large.items():
        cells = family.summarise(backtest.take(rows))
        summary_table.add(name, f"{len(rows):,}", *cells.values())
    return summary_table
