"""A table's column as a request would send it for one field."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.fields.categories import CategoryIndex
from tabserve.fields.cells import Unreadable
from tabserve.fields.field import Field, with_code
from tabserve.fields.times import DAY_ZERO, EPOCH, YEAR, DayCount
from tabserve.fields.units import decimal_shift, foreign_sign_hint
from tabserve.fields.validation import Distinct
from tabserve.tables.options import ReadOptions
from tabserve.tables.parsing.cells import TypedCells, distinct_text, factorised
from tabserve.tables.parsing.dates import FIRST_YEAR, day_number, is_short_month, parse_date, readable_orders
from tabserve.tables.parsing.formats import AMBIGUOUS_DECIMAL, AMBIGUOUS_ORDER, MarkVerdict, OrderVerdict
from tabserve.tables.parsing.numbers import FILE_GAPS, OTHER_MARK, Amounts, find_gaps, read_amounts, readable_marks

_NEAR_YEARS, _FAR_YEARS = 3, 30
_WHOLE_WITH_COMMA = re.compile(r"([01]),0{1,2}")


def as_categories(field: Field, cells: TypedCells) -> Distinct:
    column = _by_spelling(cells, str)
    if cells.codes is not None:
        index = CategoryIndex(field.categories)
        other = TypedCells.of(cells.codes).text  # which a model that was trained without the labels knows
        if field.has_value_labels:  # to this one, a code with a new label is a new level
            other = pl.select(pl.format(with_code("{}", "{}"), cells.text, other)).to_series()
        spelt = _by_spelling(TypedCells.of(other), str)
        rows = np.flatnonzero(~_is_known(column, index) & _is_known(spelt, index))
        column = _replacing(column, rows, Distinct(spelt.cells, spelt.codes[rows]))
    return _with_valueless(column, cells)


def as_flags(cells: TypedCells) -> Distinct:
    def flag(text: str) -> str | None:
        match = _WHOLE_WITH_COMMA.fullmatch(text)
        return match[1] if match else _unless_gap(text)

    return _with_valueless(_by_spelling(cells, flag), cells)


def as_dates(field: Field, cells: TypedCells, verdict: OrderVerdict, options: ReadOptions) -> Distinct:
    first_year = _first_year(field)

    def moment(text: str) -> object:
        if _unless_gap(text) is None:
            return None
        if is_short_month(text) and not _holds_months(field):
            return Unreadable(text, " It could be a day or a month.")
        if (number := day_number(text)) is not None and (year := _other_day_count(field, number)):
            return Unreadable(text, f" It seems to count days since {year}, which the model's table did not.")
        return parse_date(text, verdict.order, first_year, field.days_since) or Unreadable(text)

    column = _by_spelling(cells, moment)
    if not verdict.is_sure and cells.written is not None:
        is_ambiguous = np.flatnonzero(np.logical_and(*readable_orders(cells.written)))
        column = _refusing(column, cells, is_ambiguous, f" It {AMBIGUOUS_ORDER}. {options.advice('date_order')}")
    return _with_valueless(column, cells)


def as_numbers(field: Field, cells: TypedCells, verdict: MarkVerdict, options: ReadOptions) -> Floats | Distinct:
    amounts = read_amounts(cells, verdict.mark, is_quantity=True)
    values = _in_own_unit(field, amounts)
    is_ambiguous = _is_ambiguous(field, cells, values, verdict)
    unread = np.flatnonzero(np.isnan(values))
    if not len(unread) and not len(is_ambiguous):
        return values

    column = Distinct([None], np.zeros(len(values), dtype=np.intp), values)
    if len(unread) > cells.null_count:
        texts, codes = factorised(cells.take(unread).text)
        column = _refusing(column, cells, unread[~find_gaps(texts)[codes]], "")
    for sign, rows in amounts.by_sign().items():
        if decimal_shift(field, sign) is None:
            column = _refusing(column, cells, np.flatnonzero(rows), foreign_sign_hint(field, sign))
    column = _refusing(column, cells, is_ambiguous, f" It {AMBIGUOUS_DECIMAL}. {options.advice('decimal')}")
    return _with_valueless(column, cells)


def in_training_range(field: Field, amounts: Amounts) -> Mask:
    return _within_range(field, _in_own_unit(field, amounts))


def _is_known(column: Distinct, index: CategoryIndex) -> Mask:
    return np.array([index.find(str(text)) is not None for text in column.cells], dtype=bool)[column.codes]


def _in_own_unit(field: Field, amounts: Amounts) -> Floats:
    return amounts.converted({sign: decimal_shift(field, sign) for sign in amounts.by_sign()})


def _within_range(field: Field, values: Floats) -> Mask:
    low, high = field.range or (-np.inf, np.inf)
    return (values >= low) & (values <= high)


def _is_ambiguous(field: Field, cells: TypedCells, values: Floats, verdict: MarkVerdict) -> Indices:
    """The rows, such as 1,234, that the other decimal mark may make a thousand times larger or smaller.

    Under a sure mark, these are the ones that only the other would put in the training range. Under an unsure one,
    all but those that only this mark puts there.
    """
    if cells.written is None or verdict.is_unchallenged:
        return np.arange(0)
    fits = _within_range(field, values)
    rows = np.flatnonzero(~fits) if verdict.is_sure else np.arange(len(values))
    if len(rows):
        rows = rows[np.logical_and(*readable_marks(cells.written.gather(rows)))]
    if not len(rows):
        return rows
    other_fits = in_training_range(field, read_amounts(cells.take(rows), OTHER_MARK[verdict.mark]))
    return rows[other_fits] if verdict.is_sure else rows[other_fits | ~fits[rows]]


def _first_year(field: Field) -> int:
    """Two digits mean the hundred years around the training range, or up to its end."""
    if field.range is None:
        return FIRST_YEAR
    first, last = (EPOCH.year + int(days // YEAR) for days in field.range)
    return max((first + last) // 2 - 49, last - 99)


def _holds_months(field: Field) -> bool:
    return field.range is not None and all(str(field.show(end)).endswith("-01") for end in field.range)


def _other_day_count(field: Field, number: float) -> int | None:
    """The year from which the number counts to a day near the training range, where the field's own count does not."""

    def is_near(year: DayCount, years: int) -> bool:
        low, high = field.range or (-np.inf, np.inf)
        return low - years * YEAR <= number + (DAY_ZERO[year] - EPOCH).days <= high + years * YEAR

    if is_near(field.days_since or 1900, _FAR_YEARS):
        return None
    return next((year for year in DAY_ZERO if is_near(year, _NEAR_YEARS)), None)


def _unless_gap(text: str) -> str | None:
    return None if text.strip().lower() in FILE_GAPS else text


def _by_spelling(cells: TypedCells, read: Callable[[str], object]) -> Distinct:
    texts, codes = distinct_text(cells.text)
    return Distinct(list(map(read, texts)), codes)


def _refusing(column: Distinct, cells: TypedCells, rows: Indices, hint: str) -> Distinct:
    if not len(rows):
        return column
    texts, codes = distinct_text(cells.take(rows).text)
    return _replacing(column, rows, Distinct([Unreadable(text, hint) for text in texts], codes))


def _with_valueless(column: Distinct, cells: TypedCells) -> Distinct:
    if cells.causes is None:
        return column
    rows = cells.causes.is_not_null().arg_true().to_numpy()
    pairs = zip(cells.text.gather(rows), cells.causes.gather(rows), strict=True)
    unreadable = [Unreadable(text, f" {cause}") for text, cause in pairs]
    return _replacing(column, rows, Distinct(unreadable, np.arange(len(rows))))


def _replacing(column: Distinct, rows: Indices, replacements: Distinct) -> Distinct:
    codes = column.codes.copy()
    codes[rows] = len(column.cells) + replacements.codes
    numbers = column.numbers
    if numbers is not None:
        numbers = numbers.copy()
        numbers[rows] = np.nan
    return Distinct([*column.cells, *replacements.cells], codes, numbers)
