"""Dates that a column's own cells leave open, day numbers and months such as Mar 15: settled by the table, or asked."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.names import snake_case
from tabserve.fields.times import DAY_ZERO, EPOCH, DayCount
from tabserve.tables.options import TableError
from tabserve.tables.parsing.dates import day_number, is_month_with_short_year, is_short_month
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.date_columns import holds_dates, named_as_a_date
from tabserve_training.data.kinds import DAY_NUMBERS, named_like_an_id

_MAYBE_A_DATE = re.compile(r"(^|_)(day|dt|period|time|start|end|opened|closed|issued|created)$|_(on|at)$")
_SECONDS = re.compile(r"[12][0-9]{9}([0-9]{3})?(\.[0-9]+)?")  # or milliseconds
_YEARS = (1900, 2100)
_MOST = 0.9  # of the cells; the rest may be marks for a gap
_SAMPLED_CELLS = 200
_FARTHEST_AHEAD = 15  # years
_USUAL_AHEAD = 2  # years
_COUNTERS: dict[DayCount, str] = {1900: "a spreadsheet", 1960: "SAS or Stata", 1970: "R"}
_CLOCKS: dict[DayCount, str] = {1960: "SAS or Stata", 1970: "Unix"}


def stated_day_counts(table: RawTable, stated: Sequence[str]) -> dict[str, DayCount | None]:
    """By column, for each COLUMN or COLUMN=YEAR of --date."""
    counts: dict[str, DayCount | None] = {}
    years = {str(year): year for year in DAY_ZERO}
    for text in stated:
        name, _, year = text.rpartition("=")
        if table.find(text) or not name:
            counts[table.require("column", text).name] = None
        elif year in years:
            counts[table.require("column", name).name] = years[year]
        else:
            raise TableError(f"--date counts days since one of {', '.join(years)}, as in --date '{name}=1960'.")
    return counts


def with_dates_settled(
    table: RawTable, dates: Sequence[str], others: Collection[str], unused: Collection[str]
) -> RawTable:
    """`dates` is as --date gave it, and `others` names the columns that are known to be something else."""
    stated = stated_day_counts(table, dates)
    years = [own for column in table.columns if column.name not in unused and (own := _years(column)) is not None]
    columns = []
    for column in table.columns:
        is_stated = column.name in stated
        if stated.get(column.name):
            column = replace(column, days_since=stated[column.name])
        elif (is_stated or column.name not in {*others, *unused}) and _is_plain(column):
            readings = (read(column, years, is_stated) for read in (_as_months, _as_days, _as_seconds))
            column = next(filter(None, readings), column)
        columns.append(column)
    return replace(table, columns=columns)


def _is_plain(column: Column) -> bool:
    cells = column.cells
    has_nested = any(part.dtype.is_nested() for part in cells.parts)
    return cells.labels is None and cells.causes is None and not has_nested and not column.gaps.all()


def _middle_cell(column: Column) -> str:
    """It rules most columns out, without spelling all their cells."""
    given = np.flatnonzero(~column.gaps)
    return str(column.take(given[len(given) // 2 :][:1]).text.item()).strip()


def _first_cell(column: Column) -> str:
    return column.cite(np.flatnonzero(~column.gaps)[:1])


def _numbers(column: Column) -> Floats | None:
    """Of a column of short, plain numbers."""
    if day_number(_middle_cell(column)) is None:
        return None
    with suppress(TableError):
        return column.numbers
    return None


def _years(column: Column) -> Floats | None:
    numbers = _numbers(column) if _is_plain(column) else None
    if numbers is None:
        return None
    is_a_year = (numbers >= _YEARS[0]) & (numbers <= _YEARS[1]) & (numbers % 1 == 0)
    return numbers if _share(column, is_a_year) == 1 else None


def _share(column: Column, holds: np.ndarray) -> float:
    return float(holds[~column.gaps].mean())


def _agree(own: Floats, years: Sequence[Floats]) -> bool:
    """With a column of years, row by row. One of financial years is a year off for a part of each."""
    for other in years:
        known = ~np.isnan(own + other)
        off = np.abs(own - other)[known]
        if len(np.unique(other[known])) > 1 and np.mean(off <= 1) >= _MOST and np.mean(off == 0) >= 0.2:
            return bool(np.ptp(own[known]) and np.corrcoef(own[known], other[known])[0, 1] > 0.5)
    return False


def _as_months(column: Column, years: Sequence[Floats], is_stated: bool) -> Column | None:
    if column.cells.written is None:
        return None
    sample = column.take(np.flatnonzero(~column.gaps)[:_SAMPLED_CELLS]).text
    if np.mean(list(map(is_month_with_short_year, sample))) < _MOST:
        return None
    if _share(column, np.isfinite(column.days)) < _MOST:  # such as Market 12
        return None
    own = _year_of(column.days)
    low, high = np.nanmin(own % 100), np.nanmax(own % 100)
    can_be_days = low >= 1 and high <= 31
    is_in_doubt = any(map(is_short_month, column.filled_texts)) or (low == 1 and high >= 28)
    if is_stated or not (can_be_days and is_in_doubt) or _agree(own, years):
        return replace(column, holds_months=True)
    name, first = column.name, _first_cell(column)
    raise TableError(
        f"The column '{name}' holds dates such as {first}, which could be a month and its year, or a day without one. "
        f"Pass --date '{name}' for months, or else --category '{name}' or --ignore '{name}'."
    )


def _as_days(column: Column, years: Sequence[Floats], is_stated: bool) -> Column | None:
    numbers = _numbers(column)
    if numbers is None:
        return None
    is_named = is_stated or named_as_a_date(column)
    is_sized = _share(column, (numbers >= DAY_NUMBERS[0]) & (numbers < DAY_NUMBERS[1])) >= _MOST
    if not (is_named or is_sized):
        return None
    by_count = {year: _year_of(numbers + (DAY_ZERO[year] - EPOCH).days) for year in _COUNTERS}
    agreeing = [year for year, own in by_count.items() if _agree(own, years)]
    if len(agreeing) == 1 and (is_named or not named_like_an_id(column)):
        return replace(column, days_since=agreeing[0])
    if is_stated and not is_sized and _years(column) is None:
        raise _question(column, "days", by_count, _COUNTERS)

    given = numbers[~np.isnan(numbers)]
    passes_for_an_id = len(np.unique(given)) == len(given) and np.mean(np.diff(np.sort(given)) == 1) > 0.7
    if not is_sized or not (is_named or (passes_for_an_id and _MAYBE_A_DATE.search(snake_case(column.name)))):
        return None
    if np.nanquantile(by_count[1960], _MOST) > date.today().year + _FARTHEST_AHEAD:
        return column if is_named else replace(column, days_since=1900)
    raise _question(column, "days", by_count, _COUNTERS)


def _as_seconds(column: Column, years: Sequence[Floats], is_stated: bool) -> Column | None:
    """The times of SAS and Stata pass for Unix times, ten years late."""
    if not _SECONDS.fullmatch(_middle_cell(column)) or not (is_stated or holds_dates(column)):
        return None
    by_count = {year: _year_of(column.days + (DAY_ZERO[year] - EPOCH).days) for year in _CLOCKS}
    if _agree(by_count[1960], years):
        return replace(column, days_since=1960)
    if np.nanmedian(by_count[1970]) > date.today().year + _USUAL_AHEAD and not _agree(by_count[1970], years):
        raise _question(column, "seconds", by_count, _CLOCKS)
    return None


def _question(column: Column, unit: str, by_count: dict[DayCount, Floats], sources: dict[DayCount, str]) -> TableError:
    name = column.name
    readings = [
        f"--date '{name}={year}' if they are from {sources[year]} ({np.nanmin(own):.0f} to {np.nanmax(own):.0f})"
        for year, own in by_count.items()
    ]
    return TableError(
        f"The column '{name}' holds numbers of {unit}, such as {_first_cell(column)}, and "
        f"the table does not say since when. Pass {', '.join(readings)}, or --number '{name}'."
    )


def _year_of(days: Floats) -> Floats:
    whole = np.nan_to_num(days).clip(-1e6, 1e6).astype(np.int64).astype("datetime64[D]")
    return np.where(np.isnan(days), np.nan, whole.astype("datetime64[Y]").astype(np.int64) + EPOCH.year)
