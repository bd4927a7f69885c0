"""Where a model is right and wrong: by field, and by period. It needs only NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.figures import figure
from tabserve.common.summary_table import SummaryTable
from tabserve.families.backtest import Backtest
from tabserve.families.base import Family
from tabserve.families.metrics import METRIC_NAMES
from tabserve.fields.field import Field
from tabserve_training.data.dataset import Timeline
from tabserve_training.data.periods import periods
from tabserve_training.data.summaries import is_in_order, label
from tabserve_training.evaluation.audit import large_cohorts
from tabserve_training.evaluation.totals import Totals

_RANGES = 8
_MOST_LINES = 12


def actual_against_expected(
    family: Family, fields: Sequence[Field], values: Floats, backtest: Backtest
) -> list[SummaryTable]:
    """One for each of `fields`, whose inner values are `[rows, fields]`. None for three or more classes."""
    if family.task == "multiclass":
        return []
    totals = Totals.of(family, backtest)
    summary_tables = []
    for field, column in zip(fields, values.T, strict=True):
        parts = large_cohorts(field, column, _RANGES)
        parts = parts if is_in_order(field) else _largest(parts)
        if parts:
            name = field.shown_title
            compared = totals.compared(f"Actual against expected by {name}", "", name, parts)
            summary_tables.append(replace(compared, subject=field.name))
    return summary_tables


def _largest(parts: dict[str, Indices]) -> dict[str, Indices]:
    """In their own order, with the smallest pooled where there are many."""
    if len(parts) <= _MOST_LINES:
        return parts
    by_size = sorted(parts, key=lambda name: -len(parts[name]))
    pooled = by_size[_MOST_LINES - 1 :]
    shown = {name: rows for name, rows in parts.items() if name not in pooled}
    return shown | {f"{len(pooled)} more": np.concatenate([parts[name] for name in pooled])}


def score_by_period(family: Family, timeline: Timeline, backtest: Backtest) -> SummaryTable:
    """`timeline` has one time for each of the evaluated rows."""
    measures = family.measure(backtest.outcomes, backtest.expected)
    overall = [metric for metric in measures if metric not in family.side_metrics]
    totals = Totals.of(family, backtest)
    header = ["Period", "Rows", *(METRIC_NAMES[metric] for metric in overall), "Actual", "Expected"]
    about = f"By {timeline.field.column}. Each period is scored by a model that knew only earlier rows."
    summary_table = SummaryTable("Score by period", about, header)
    for rows in periods(timeline.times, np.arange(len(timeline.times))):
        times = timeline.times[rows]
        name = f"{label(timeline.field, times.min())} to {label(timeline.field, times.max())}"
        found = family.measure(backtest.outcomes.take(rows), backtest.expected[rows])
        figures = [found[metric] for metric in overall]
        figures += totals.means(rows)
        summary_table.add(name, f"{len(rows):,}", *map(figure, figures))
    return summary_table
