"""Adverse reasons in words that a decline letter can carry."""

from __future__ import annotations

import math

from tabserve.common.figures import figure
from tabserve.features.distance import duration
from tabserve.fields.field import Field


def adverse_message(field: Field, value: float, typical: float) -> str:
    """Both are inner values, or distances for a date that is measured from another."""
    if isinstance(field.reason, str):
        return field.reason
    title = field.name.replace("_", " ").capitalize()
    if math.isnan(value):
        return f"{title} was not given."
    if field.type == "category" and value >= len(field.categories):
        return f"{title} is an uncommon one."

    shown = _shown(field, value)
    usual = _shown(field, typical)
    if field.type in ("category", "flag") or field.measured_from:
        return f"{title} is {shown}; it is typically {usual}."
    less, more = ("earlier", "later") if field.type == "date" else ("lower", "higher")
    return f"{title} is {shown}, {less if value < typical else more} than the typical {usual}."


def _shown(field: Field, value: float) -> str:
    if field.measured_from:
        return f"{duration(value)} {field.measured_from.replace('_', ' ')}"
    if field.type == "flag":
        return "yes" if value else "no"
    if field.type in ("category", "date"):
        return str(field.show(value))
    # A year, or any other short whole number, takes no separator.
    is_short = value % 1 == 0 and abs(value) < 10_000
    number = str(int(value)) if is_short else figure(value)
    if not field.unit:
        return number
    return f"{number}%" if field.unit == "%" else f"{number} {field.unit}"
