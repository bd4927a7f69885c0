"""A column of calendar years, which orders a table of policies as a date would."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.names import snake_case
from tabserve_training.data.columns import Column
from tabserve_training.data.kinds import YEARS
from tabserve_training.data.periods import later_splits

YEAR_NAME = re.compile(r"((cal|calendar|pol|policy|uw|underwriting|accident|financial|fiscal)_?)?(year|yr)")
_MOST_YEARS = 15  # a longer span is more likely the years in which things were made


def calendar_year(integers: Sequence[Column], y: Floats) -> Column | None:
    named = [column for column in integers if YEAR_NAME.fullmatch(snake_case(column.name))]
    return next((column for column in named if _could_order(column.numbers, y)), None)


def _could_order(years: Floats, y: Floats) -> bool:
    if not ((years >= YEARS[0]) & (years <= YEARS[1])).all() or np.ptp(years) >= _MOST_YEARS:
        return False
    usable = ~np.isnan(y)
    return bool(later_splits(years[usable], y[usable]))
