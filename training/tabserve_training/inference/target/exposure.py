"""Which column is the exposure, what it counts, and whether the target can be a total over it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import listing
from tabserve.common.names import snake_case
from tabserve.fields.field import PER_YEAR, ExposureUnit
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.data.target.classes import is_numeric
from tabserve_training.data.target.reading import MIN_ROWS

_EXPOSURE_NAME = re.compile(r"(^|_)(exposures?|expos?|exposition)(_|$)")
# With a unit these may also name how long someone has been a customer.
_COVER_NAME = re.compile(r"(^|_)(cover|covered|coverage|insured|exposed|earned|(at|on)_risk|in_force)(_|$)|^exp[op]")
# These say too little to settle it, even where no row is longer than a year.
_HINT_NAME = re.compile(r"(^|_)(exp|wt|dur|duration|term|period|earned|(year|yr)_?frac(tion)?)(_|$)|^weights?$")
_END_NAME = re.compile(r"(^|_)(end|stop|exit|until|to)(_|$)")
_UNIT_NAMES: dict[ExposureUnit, re.Pattern[str]] = {
    "days": re.compile(r"days(_|$)"),
    "months": re.compile(r"months(_|$)"),
    "years": re.compile(r"(years|yrs)(_|$)"),
}
_RATE_NAME = re.compile(r"(^|_)(rate|frequency|freq|pure_premium|(loss|burning)_cost|per_(year|annum|exposure))(_|$)")
_LEAP_YEAR = 366 / 365
_RATE_SLOPE = -0.5  # halfway between a claim, whose size does not hang on the exposure, and a claim divided by it
_STANDARD_ERRORS = 2
_FEWEST_CLAIMS = 10
_SLACK = 0.1


def named_exposure(numeric: Sequence[Column]) -> list[Column]:
    """The columns that are named as one. A few cancellations may be negative, but a logarithm mostly is."""
    return [column for column in numeric if _is_named(column) and np.nanmedian(column.numbers) > 0]


def is_named_as_exposure(column: Column) -> bool:
    """Of a column of any type."""
    return _is_named(column) and is_numeric(column)


def refuse_a_likely_exposure(target: Column, numeric: Sequence[Column]) -> None:
    """As an ordinary input it would be banded, and a day would cost as much as a month."""
    for column in numeric:
        if _HINT_NAME.search(snake_case(column.name)) and _is_within_a_year(column) and np.nanmin(column.numbers) >= 0:
            raise TableError(
                f"'{column.name}' may be the part of a year that each row covers. Pass --exposure '{column.name}' "
                f"if '{target.name}' is a total over that, --weight '{column.name}' if it is a rate, "
                f"or --number '{column.name}' for an ordinary input."
            )


def restatements(exposure: Column, numeric: Sequence[Column], dates: Sequence[Column]) -> dict[str, str]:
    """Why each column that tells the exposure is no input: a claim can end the cover, which no quote can know."""
    lengths = exposure.numbers
    cause = f"the exposure '{exposure.name}' again"
    others = [column for column in numeric if column.name != exposure.name]
    found = {column.name: cause for column in others if _is_proportional(column.numbers, lengths)}
    for end, start in permutations(dates, 2):
        if _is_proportional(end.days - start.days, lengths):
            found.setdefault(end.name, f"its distance from '{start.name}' is {cause}")
    for end in (column for column in others if _END_NAME.search(snake_case(column.name))):
        for start in others:
            if _is_proportional(end.numbers - start.numbers, lengths):
                found.setdefault(end.name, f"its distance from '{start.name}' is {cause}")
    return found


def _is_proportional(spans: Floats, lengths: Floats) -> bool:
    """In nearly all rows, and in those of an unusual length too: most may be a whole year, which any constant fits."""
    known = ~np.isnan(spans) & (lengths > 0)
    spans, lengths = spans[known], lengths[known]
    if len(spans) < MIN_ROWS or (scale := np.median(spans / lengths)) <= 0:
        return False
    usual = np.median(lengths)
    slack = _SLACK * np.maximum(lengths, usual)
    agrees = np.abs(spans / scale - lengths) <= slack
    unusual = np.abs(lengths - usual) > 2 * slack
    return bool(unusual.any() and min(agrees.mean(), agrees[unusual].mean()) > 1 - _SLACK)


def only_one(named: Sequence[Column]) -> Column:
    if len(named) > 1:
        names = listing([column.name for column in named])
        raise TableError(f"Several columns are named as the exposure: {names}. Say which it is with --exposure.")
    return named[0]


def exposure_unit(exposure: Column, *, is_guessed: bool) -> ExposureUnit | None:
    """From the name, or else from the longest row. None for a column of the user's that need not be time."""
    if unit := _unit_in_name(exposure):
        return unit
    values = exposure.numbers[exposure.numbers > 0]
    if not is_guessed:
        return None
    if (values <= 1).mean() > 0.5:
        return "years"
    for unit, year in PER_YEAR.items():
        if year <= values.max() <= year * _LEAP_YEAR:
            return unit
    if (values % 1).any():
        return "years"
    raise TableError(
        f"The exposure '{exposure.name}' runs from {values.min():g} to {values.max():g}, which does not say what it "
        "counts. Pass --exposure-unit days, months or years; "
        f"or --exposure '{exposure.name}' if it is no length of time."
    )


def refuse_a_rate(target: Column, exposure: Column) -> None:
    """A rate that was divided by its exposure once more would be believable, and wrong."""
    if target.is_worked_out:
        return
    has_fractions = np.nansum(target.numbers % 1) > 0
    if has_fractions and _RATE_NAME.search(snake_case(target.name)):
        sign = "is named as a rate"
    elif _falls_with(target, exposure):
        sign = f"is largest where '{exposure.name}' is shortest, as a rate is"
    else:
        return
    raise TableError(
        f"'{target.name}' {sign}, so it cannot be divided by '{exposure.name}' again. "
        f"Pass --weight '{exposure.name}' in place of --exposure, or predict the total that the rate came from."
    )


def unsettled(target: Column, exposure: Column) -> TableError:
    name = exposure.name
    return TableError(
        f"'{name}' is named as an exposure, but '{target.name}' is neither a count nor a cost that is often zero. "
        f"Pass --exposure '{name}' if it is a total over that, --weight '{name}' if it is a rate or an average, "
        f"or --number '{name}' for an ordinary input."
    )


def _is_named(column: Column) -> bool:
    name = snake_case(column.name)
    if _EXPOSURE_NAME.search(name):
        return True
    return bool(_unit_in_name(column) and _COVER_NAME.search(name)) and _is_within_a_year(column)


def _is_within_a_year(column: Column) -> bool:
    return bool(np.nanmax(column.numbers) <= PER_YEAR[_unit_in_name(column) or "years"] * _LEAP_YEAR)


def _unit_in_name(column: Column) -> ExposureUnit | None:
    name = snake_case(column.name)
    return next((unit for unit, pattern in _UNIT_NAMES.items() if pattern.search(name)), None)


def _falls_with(target: Column, exposure: Column) -> bool:
    """Whether the outcomes above zero go as one over the exposure."""
    happened = (target.numbers > 0) & (exposure.numbers > 0)
    lengths = np.log(exposure.numbers[happened])
    if len(lengths) < _FEWEST_CLAIMS or np.ptp(lengths) == 0:
        return False
    # Not SciPy, which `tabserve inspect` must do without.
    (slope, _), covariance = np.polyfit(lengths, np.log(target.numbers[happened]), 1, cov=True)
    return bool(slope + _STANDARD_ERRORS * np.sqrt(covariance[0, 0]) < _RATE_SLOPE)
