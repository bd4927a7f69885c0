"""Outcomes by cohort, for each protected field. It needs only NumPy."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.summary_table import Cell, SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.classes import Classes
from tabserve.families.log_link import Positive
from tabserve.families.wording import probability_of
from tabserve.fields.field import Field
from tabserve_training.data.summaries import MISSING, distribution
from tabserve_training.data.target.wording import class_name, shown_outputs
from tabserve_training.evaluation.limits import mean_cell, share_cell
from tabserve_training.evaluation.totals import Totals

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


def protected_cohorts(protected: Iterable[tuple[Field, Floats | None]], *, by_header: bool = False) -> Cohorts:
    """Without the rows that lack the value: a few of them would often pass for the most favoured group."""
    found = {}
    for field, values in protected:
        if values is not None:
            large = large_cohorts(field, values)
            known = {name: rows for name, rows in large.items() if name != MISSING}
            found[field.column if by_header else field.shown_title] = known
    return found


def audit(family: Family, field: Field, values: Floats | None, backtest: Backtest) -> SummaryTable:
    """`values` are the field's in the evaluated rows, or None where the table lacks it."""
    if values is None:
        return SummaryTable(
            field.shown_title, "The table has no such column, so it cannot be audited.", [], subject=field.name
        )
    large = large_cohorts(field, values)
    left_out = len(cohorts(field, values)) - len(large)
    about = f"Groups left out for having under {MIN_COHORT_ROWS} rows: {left_out}." if left_out else ""
    if isinstance(family, Positive):
        totals = Totals.of(family, backtest)
        compared = totals.compared(field.shown_title, f"{totals.meaning} {about}".strip(), "Group", large)
        return replace(compared, subject=field.name)
    summary_table = SummaryTable(
        field.shown_title, about, ["Group", "Rows", *_figures(family, backtest)], subject=field.name
    )
    for name, rows in large.items():
        cells = _figures(family, backtest.take(rows))
        summary_table.add(name, f"{len(rows):,}", *cells.values())
    return summary_table


def _figures(family: Family, backtest: Backtest) -> dict[str, Cell]:
    """What is compared between one cohort of rows and another. `cutoffs` compares a binary model's decisions."""
    y, weight = backtest.outcomes.y, backtest.outcomes.weight
    mean = partial(mean_cell, weight=weight, groups=backtest.groups)
    share = partial(share_cell, weight=weight, groups=backtest.groups)
    if not isinstance(family, Classes):
        assert backtest.covered is not None
        errors = backtest.expected - y
        return {
            "Mean actual": mean(y),
            "Mean predicted": mean(backtest.expected),
            "Error (MAE)": mean(abs(errors)),
            "Calibration (predicted − actual)": mean(errors),
            "Interval coverage": share(backtest.covered),
        }

    claimed, came_true = family.claims(backtest.outcomes, backtest.expected)
    percent = partial(mean, show="{:z.1%}".format)
    cells = {}
    if isinstance(family, Binary):
        adverse = class_name(family, family.adverse)
        cells[f"Actually {adverse}"] = share(came_true)
        cells[f"Mean {probability_of(family.target, family.adverse)}"] = percent(claimed)
    else:
        chosen = family.choose(backtest.expected)
        for position in shown_outputs(family):
            label = class_name(family, position)
            cells[f"Actually {label}"] = share(y == position)
            cells[f"Predicted {label}"] = share(chosen == position)
        cells["Error rate"] = share(chosen != y)
    calibration = percent(claimed - came_true, variances=claimed * (1 - claimed))
    return cells | {"Calibration (probability − outcome)": calibration}
