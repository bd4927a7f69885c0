"""Counts and amounts that grow with exposure, and the columns that say how much a row counts."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.names import snake_case
from tabserve.fields.field import Field
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.data.fields import check_size
from tabserve_training.data.kinds import stray_error

_EXPOSURE_NAME = re.compile(r"(^|_)(exposures?|expo|exposition)(_|$)")
_RATE_NAME = re.compile(r"(^|_)(rate|frequency|freq|per|annual|pure_premium|loss_cost)(_|$)")
_LEAST_ELASTICITY = 0.2  # real claims grow more slowly than exposure, since a claim often ends a policy
_STANDARD_ERRORS = 2
_LARGEST_USUAL_COUNT = 20
_LARGEST_USUAL_EXPOSED_COUNT = 100
_EXPOSURE_REACH = 1000  # a fleet is many policies, but not so many that its answer overflows


def named_exposure(numeric: Sequence[Column]) -> Column | None:
    named = [column for column in numeric if _EXPOSURE_NAME.search(snake_case(column.name))]
    # A few cancellations may be negative, but a logarithm mostly is.
    plausible = [column for column in named if np.nanmedian(column.numbers) > 0]
    return plausible[0] if len(plausible) == 1 else None


def grows_with(target: Column, exposure: Column) -> bool:
    """False where the target is named as a rate already, or is clearly no larger where exposure is longer."""
    if _RATE_NAME.search(snake_case(target.name)):
        return False
    usable = ~np.isnan(target.numbers) & (exposure.numbers > 0)
    y, units = target.numbers[usable], exposure.numbers[usable]
    is_long = units > units.mean() if len(units) else usable[:0]
    longer, shorter = y[is_long], y[~is_long]
    if not len(longer) or not len(shorter):
        return True
    least_growth = (units[is_long].mean() / units[~is_long].mean()) ** _LEAST_ELASTICITY
    shortfall = least_growth * shorter.mean() - longer.mean()
    longer_variance = longer.var() / len(longer)
    shorter_variance = shorter.var() / len(shorter)
    variance = longer_variance + least_growth**2 * shorter_variance
    return bool(shortfall <= _STANDARD_ERRORS * np.sqrt(variance))


def counts_past_one(numbers: Floats) -> bool:
    """Whether these are 0, 1, 2 and so on, however few the later ones: then they are no flag with a stray in it."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    return np.array_equal(distinct[:3], [0, 1, 2])


def is_mostly_zero(y: Floats) -> bool:
    return bool(np.mean(y == 0) > 0.5)


def infer_family(y: Floats, *, may_have_exposure: bool, has_exposure: bool) -> str | None:
    """None for the ordinary kind of number. `y` has no gaps."""
    if y.min() < 0:
        return None
    if _are_counts(y, may_have_exposure):
        return "poisson"
    if is_mostly_zero(y) or (has_exposure and y.min() == 0):
        return "tweedie"
    return "gamma" if has_exposure else None


def _are_counts(y: Floats, may_have_exposure: bool) -> bool:
    """Small whole numbers that start at zero and trail off, as ratings and prices do not."""
    if (y % 1).any():
        return False
    usual = np.median(y[y > 0])
    third_moment = np.mean((y - y.mean()) ** 3)
    trails_off = third_moment > 0.1 * y.std() ** 3
    if may_have_exposure:
        return bool((trails_off or y.min() == 0) and usual <= _LARGEST_USUAL_EXPOSED_COUNT)
    return bool(trails_off and y.min() == 0 and usual <= _LARGEST_USUAL_COUNT)


def read_amounts(column: Column, role: str) -> Floats:
    """An exposure's or a weight's numbers, with NaN for a gap."""
    values = column.numbers
    if len(column.strays(values)):
        raise stray_error(column, values, "numbers", f", since it is the {role}")
    check_size(column, values)
    return values


def read_weights(column: Column) -> Floats:
    weights = read_amounts(column, "weight")
    unusable = np.flatnonzero(~(weights >= 0))
    if len(unusable):
        raise TableError(f"Every row needs a weight of 0 or more, but '{column.name}' holds {column.cite(unusable)}.")
    return weights


def as_exposure(field: Field, values: Floats) -> Field:
    """The field as requests see it: optional, and then one unit."""
    longest = max(float(values.max()), 1.0)
    learned = {"min": 0.0, "max": _EXPOSURE_REACH * longest, "range": (0.0, longest), "example": 1}
    return field.model_copy(update={"role": "exposure", "optional": True, "type": "number", "monotone": None} | learned)
