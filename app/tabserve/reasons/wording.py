"""An adverse reason in words that a decline letter can carry."""

from __future__ import annotations

import math
import re
from typing import Literal

from tabserve.fields.field import Field

Side = Literal["low", "high"]

_AMOUNTS = {"low": "too low", "high": "too high"}
_PAST_DATES = {"low": "too long ago", "high": "too recent"}
_COMING_DATES = {"low": "too soon", "high": "too far ahead"}
_AFTER_THE_HEAD = re.compile(r" (of|in|on|at|to|for|per|with|since|last|past|employed)( .*)?$| *[(\d].*")
_PLURAL = re.compile(r"[A-Za-z]{2,}[^aious\W]s|[Cc]hildren")
_CALENDAR = {
    "season": "time of year",
    "month": "time of year",
    "weekday": "day of the week",
    "hour": "time of day",
    "clock": "time of day",
}


def with_grammar(field: Field) -> Field:
    """Its title is taken for a plural where the noun at its head ends as one, as in "Assets" and "Years in the job"."""
    head = _AFTER_THE_HEAD.sub("", field.shown_title).split()[-1:]
    return field.model_copy(update={"is_plural": bool(head and _PLURAL.fullmatch(head[0]))})


def adverse_message(field: Field, value: float, kind: str, side: Side | None) -> str:
    """`value` is the inner one, or a measured date's days after its event.

    `kind` is that of the field's column that did most harm, and `side` is where the value lies from better ones.
    """
    title = field.shown_title
    is_, was = ("are", "were") if field.is_plural else ("is", "was")
    # The spec's wording is for a value, and would be untrue of a gap or a code.
    if math.isnan(value) or (field.type == "text" and value < 0):
        return f"{title} could not be worked out." if field.formula else f"{title} {was} not given."
    if field.special and value in field.special_values:
        return f"{title} {is_} “{field.special[field.special_values.index(value)].label}”."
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
        if value < len(field.categories):
            return f"{title} {is_} “{field.show(value)}”."
        return f"{title} are of an uncommon kind." if field.is_plural else f"{title} is an uncommon one."
    if kind in _CALENDAR:
        return f"{title} falls at an unfavourable {_CALENDAR[kind]}."
    if side is None:
        return f"{title} {is_} unfavourable."
    return f"{title} {is_} {_sides(field, value)[side]}."


def _sides(field: Field, value: float) -> dict[str, str]:
    if field.type != "date":
        return _AMOUNTS
    return _COMING_DATES if field.measured_from and value > 0 else _PAST_DATES
