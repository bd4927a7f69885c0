"""A field's numbers as a page shows them."""

from __future__ import annotations

import re

from tabserve.common.figures import figure
from tabserve.fields.field import Field

_YEARS = (1700, 2100)
_LIMIT = re.compile(r"(?P<lead>(from|to|least|most) )(?P<number>-?\d[\d.e+-]*)")


def holds_years(field: Field) -> bool:
    """Years take no separator. The whole field decides, so that its figures are all written one way."""
    if field.range is None:
        return False
    low, high = field.range
    return _YEARS[0] <= low <= high <= _YEARS[1]


def accepted(field: Field) -> str:
    """With a number's limits written as its statistics are. Its special codes stay as they must be sent."""
    if field.type not in ("number", "integer") or holds_years(field):
        return field.accepts
    return _LIMIT.sub(lambda limit: limit["lead"] + _limit_text(float(limit["number"])), field.accepts)


def _limit_text(limit: float) -> str:
    return f"{limit:,.0f}" if limit.is_integer() and abs(limit) < 1e15 else figure(limit, 5)
