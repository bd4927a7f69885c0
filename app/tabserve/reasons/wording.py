"""An adverse reason in words that a decline letter can carry."""

from __future__ import annotations

import math
from typing import Literal

from tabserve.fields.field import Field

Side = Literal["low", "high"]

_AMOUNTS = {"low": "too low", "high": "too high"}
_PAST_DATES = {"low": "too long ago", "high": "too recent"}
_COMING_DATES = {"low": "too soon", "high": "too far ahead"}
_CALENDAR = {
    "season": "time of year",
    "month": "time of year",
    "weekday": "day of the week",
    "hour": "time of day",
    "clock": "time of day",
}


def adverse_message(field: Field, value: float, kind: str, side: Side | None) -> str:
    """`value` is the inner one, or a measured date's days after its event.

    `kind` is that of the field's column that did most harm, and `side` is where the value lies from better ones.
    """
    title = field.shown_title
    # The spec's wording is for a value, and would be untrue of a gap or a code.
    if math.isnan(value) or (field.type == "text" and value < 0):
        return f"{title} could not be worked out." if field.formula else f"{title} was not given."
    if field.special and value in field.special_values:
        return f"{title} is “{field.special[field.special_values.index(value)].label}”."
    if isinstance(field.reason, str):
        return field.reason
    if field.type == "flag":
        side = "high" if value else "low"
    if field.reason and side and (own := getattr(field.reason, side)):
        return str(own)

    if field.type == "flag":
        return f"The answer to “{title}” is {'yes' if value else 'no'}."
    if field.type == "text":
        return f"The answer to “{title}” is unfavourable."
    if field.type == "category":
        is_known = value < len(field.categories)
        return f"{title} is “{field.show(value)}”." if is_known else f"{title} is an uncommon one."
    if kind in _CALENDAR:
        return f"{title} falls at an unfavourable {_CALENDAR[kind]}."
    if side is None:
        return f"{title} is unfavourable."
    return f"{title} is {_sides(field, value)[side]}."


def _sides(field: Field, value: float) -> dict[str, str]:
    if field.type != "date":
        return _AMOUNTS
    return _COMING_DATES if field.measured_from and value > 0 else _PAST_DATES
