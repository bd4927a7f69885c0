"""What a new spec says of a target that is a number: its family, its exposure and what a blank means."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, has_fractions
from tabserve.common.names import snake_case
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.data.target.classes import is_numeric
from tabserve_training.data.target.costs import CLAIMS_NAME
from tabserve_training.inference.target.exposure import exposure_unit, only_one, refuse_a_rate, unsettled
from tabserve_training.spec.spec import TargetSpec

CLAIM_FAMILIES = ("poisson", "tweedie")
_SEVERITY_NAME = re.compile(rf"{CLAIMS_NAME.pattern}|severity|indemnity|^amount$")
_FEW_BLANKS = 0.1
_MOST_RECOVERED = 0.25  # of what was paid; beyond it the column is a profit or a change, not a cost
_LARGEST_USUAL_COUNT = 20
_LARGEST_USUAL_EXPOSED_COUNT = 100


def refuse_unexplained_blanks(stated: TargetSpec, column: Column, *, has_exposure: bool) -> None:
    """Claims joined to policies leave a blank for each policy without one. Left out, they would inflate all prices."""
    if stated.blank or not (has_exposure or CLAIMS_NAME.search(snake_case(column.name))):
        return
    blanks = int(column.gaps.sum())
    if blanks <= _FEW_BLANKS * len(column.gaps) or not is_numeric(column) or blanks <= np.sum(column.numbers == 0):
        return
    raise TableError(
        f"'{column.name}' is blank in {blanks:,} of {len(column.gaps):,} rows. Is a blank zero, as for a policy "
        "without a claim? Then pass --blank zero. If those outcomes are not known, --blank unknown leaves the rows out."
    )


def counts_past_one(numbers: Floats) -> bool:
    """Whether these are 0, 1, 2 and so on, however few the later ones: then they are no flag with a stray in it."""
    distinct = np.unique(numbers[~np.isnan(numbers)])
    return np.array_equal(distinct[:3], [0, 1, 2])


def infer_amounts(stated: TargetSpec, column: Column, exposures: Sequence[Column]) -> dict[str, Any]:
    """`exposures` holds the stated one, or else those that are named as one."""
    y = column.numbers[~np.isnan(column.numbers)]
    is_proportional = bool(stated.exposure or stated.offset or stated.exposure_unit)
    likely = _infer_family(y, is_proportional=is_proportional, may_be=bool(exposures))
    if not likely and _SEVERITY_NAME.search(snake_case(column.name)) and _are_severities(y):
        likely = "gamma"
    family = stated.family or likely
    is_never_negative = y.min() >= 0 or family == "tweedie"
    inferred = {"family": family, "min": 0 if is_never_negative else None, "unit": column.unit}
    if not exposures:
        return inferred
    exposure = only_one(exposures)
    refuse_a_rate(column, exposure)
    is_claims = family in CLAIM_FAMILIES or likely in CLAIM_FAMILIES
    if not (stated.exposure or stated.exposure_unit or is_claims):
        raise unsettled(column, exposure)
    unit = stated.exposure_unit or exposure_unit(exposure, is_guessed=not stated.exposure)
    return inferred | {"exposure": exposure.name, "exposure_unit": unit}


def _infer_family(y: Floats, *, is_proportional: bool, may_be: bool) -> str | None:
    """None for the ordinary kind of number."""
    may_be = may_be or is_proportional
    is_mostly_zero = np.mean(y == 0) > 0.5
    if y.min() < 0:
        are_recoveries = -y[y < 0].sum() < _MOST_RECOVERED * y[y > 0].sum()
        return "tweedie" if are_recoveries and (is_mostly_zero or (may_be and (y == 0).any())) else None
    if _are_counts(y, may_be):
        return "poisson"
    if is_mostly_zero or (may_be and y.min() == 0):
        return "tweedie"
    return "gamma" if is_proportional else None


def _are_severities(y: Floats) -> bool:
    """Amounts above zero with a long tail, which a Gaussian model would price at zero or less."""
    are_amounts = has_fractions(y) or np.median(y) > _LARGEST_USUAL_COUNT
    return bool(y.min() > 0 and are_amounts and _is_skewed(y, 0.5))


def _is_skewed(y: Floats, least: float) -> bool:
    deviations = y - y.mean()
    return bool(np.mean(np.square(deviations) * deviations) > least * y.std() ** 3)


def _are_counts(y: Floats, may_have_exposure: bool) -> bool:
    """Small whole numbers that start at zero and trail off, as ratings and prices do not."""
    if has_fractions(y):
        return False
    usual = np.median(y[y > 0])
    trails_off = _is_skewed(y, 0.1)
    if may_have_exposure:
        return bool((trails_off or y.min() == 0) and usual <= _LARGEST_USUAL_EXPOSED_COUNT)
    return bool(trails_off and y.min() == 0 and usual <= _LARGEST_USUAL_COUNT)
