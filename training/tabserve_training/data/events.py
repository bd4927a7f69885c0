"""The date that orders a table's rows as events, and what that makes of its other dates."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.common.names import snake_case
from tabserve.fields.field import Field
from tabserve.fields.times import YEAR
from tabserve_training.data.columns import Column
from tabserve_training.data.periods import later_splits
from tabserve_training.spec.spec import SpecError

_OTHER_MILESTONE = re.compile(
    r"(^|_)(birth\w*|dob|born|earliest|first|since|built|founded|licen[cs]ed?|expir\w*|matur\w*|due|next|last)(_|$)"
    r"|^(?!.*(week|month|quarter|year|period)_end).*(^|_)end(_|$)"  # a month's end dates its rows
    r"|geburt|naissance|出生|生年月日|생년월일"
)
_FEWEST_ROWS = 100
_FEWEST_PERIODS = 2
_MOST_GAPS = 0.02
_LONGEST_RECORD = 25 * YEAR  # a longer span, in no order, is more likely the ages of people or things
_MONTHLY_DAYS = 27


def infer_event(dates: Sequence[Column], y: Floats) -> Column | None:
    """The one that the rows are sorted by, or else that with the shortest span."""
    usable = ~np.isnan(y)
    candidates = [column for column in dates if _could_order(column, usable, y)]
    return min(candidates, key=lambda column: (not _is_sorted(column.days), _span(column.days)), default=None)


def _could_order(column: Column, usable: Mask, y: Floats) -> bool:
    days = column.days[usable]
    if len(days) < _FEWEST_ROWS or np.isnan(days).mean() > _MOST_GAPS:
        return False
    if _OTHER_MILESTONE.search(snake_case(column.name)):
        return False
    if _span(days) > _LONGEST_RECORD and not _is_sorted(days):
        return False
    return len(later_splits(days, y[usable])) >= _FEWEST_PERIODS


def _span(days: Floats) -> float:
    early, late = np.nanquantile(days, (0.05, 0.95))
    return float(late - early)


def _is_sorted(days: Floats) -> bool:
    steps = np.sign(np.diff(days[~np.isnan(days)]))
    return bool(abs(steps.sum()) > 0.9 * np.count_nonzero(steps))


def dated(field: Field, values: Floats, event: Field | None, *, is_credit: bool = False) -> Field:
    """An input with what the learners may see of it, given the input that orders the rows."""
    if field is event and field.type == "date" and field.monotone:
        raise SpecError(f"'{field.column}' orders the rows, so later rows decide its trend: it cannot be monotone.")
    if field is event:
        field = field.model_copy(update={"is_event": True, "max": None, "is_citable_event": True})
    if field.is_event and field.type != "date" and is_credit and not field.monotone:
        field = field.model_copy(update={"flat": True})  # a credit decision must not rest on the year
    if field.type != "date":
        return field
    is_measured = not field.is_event and event is not None and event.type == "date" and not event.flat
    if event is not None and is_measured:
        field = field.model_copy(update={"measured_from": event.name})
    if field.flat:
        return field.model_copy(update={"date_parts": ()})
    if is_measured or field.monotone:
        return field.model_copy(update={"date_parts": ("trend",)})
    if _is_monthly(values):
        parts = tuple(part for part in field.date_parts if part != "weekday")
        return field.model_copy(update={"date_parts": parts})
    return field


def _is_monthly(days: Floats) -> bool:
    """Such a date stands for its month or year, and its weekday means nothing."""
    distinct = np.unique(np.floor(days[~np.isnan(days)]))
    return bool((np.diff(distinct) > _MONTHLY_DAYS).all())
