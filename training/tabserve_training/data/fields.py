"""Reading one column as the field that a spec describes."""

from __future__ import annotations

from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.notes import Concern, Topic
from tabserve.fields.categories import CategoryIndex
from tabserve.fields.cells import FLAG_CODES, CellReader, Refused
from tabserve.fields.field import NO_TEXT, Field, Level, without_noise
from tabserve.fields.units import DURATION, FRACTION, PERCENT, decimal_shift
from tabserve.reasons.wording import with_grammar
from tabserve.tables.options import TableError
from tabserve.tables.parsing.dates import FIRST_YEAR
from tabserve_training.data.columns import Column
from tabserve_training.data.date_columns import holds_dates_as_numbers
from tabserve_training.data.kinds import stray_error
from tabserve_training.data.levels import MANY_LEVELS, TERM_ROWS, kept_levels, rated_levels, with_their_codes
from tabserve_training.spec.fields import LARGEST, FieldSpec
from tabserve_training.spec.spec import SpecError

_NUMERIC = ("number", "integer")
_NOUNS = {"flag": "true, false, 1 or 0", "integer": "whole numbers", "number": "numbers", "date": "dates"}


def read_field(name: str, spec: FieldSpec, column: Column) -> tuple[Field, Floats]:
    """The field, and its inner value in each row."""
    column = as_specified(column, spec)
    declared = declared_field(name, spec)
    if spec.type == "text":
        return _text_field(declared, spec, column)
    if spec.type == "category":
        values, learned = _categories(name, spec, column)
        if column.cells.codes is not None and not spec.labels:
            levels = with_their_codes(learned.get("categories", declared.categories), column)
            learned |= {"categories": levels, "has_value_labels": True}
    else:
        values, learned = _values(spec, column), _notation(declared, column)
    present = values[~np.isnan(values)]
    if spec.role == "input":
        learned |= _contract(declared, spec, column, values)
    learned["has_time"] = spec.type == "date" and bool((present % 1).any())
    field = Field.model_validate(declared.model_dump() | learned)
    return _with_example(field, spec, values if spec.role == "input" else None), values


def as_specified(column: Column, spec: FieldSpec) -> Column:
    """The column with the spec's type, percent scale, zone, century and marks for a gap."""
    column = column.read_as(spec.type)
    if spec.days_since:
        column = replace(column, days_since=spec.days_since)
    if spec.percent == "fraction" or spec.zone or spec.first_year:
        first_year = spec.first_year or FIRST_YEAR
        column = replace(column, as_fraction=spec.percent == "fraction", zone=spec.zone, first_year=first_year)
    return column.without(spec.missing)


def unread_field(name: str, spec: FieldSpec) -> Field:
    """A field whose column is absent or ignored."""
    return _with_example(declared_field(name, spec), spec, None)


def widened(column: Column, values: Floats) -> tuple[float, float]:
    """The range widened by its own width each way, and not below zero for a column without negatives."""
    check_size(column, values)
    return widened_range(float(np.nanmin(values)), float(np.nanmax(values)))


def widened_range(low: float, high: float) -> tuple[float, float]:
    width = high - low or max(abs(high), 1.0)
    lowest = min(float(f"{low - width:.12g}"), low)
    highest = max(float(f"{high + width:.12g}"), high)
    return max(lowest, 0.0) if low >= 0 else lowest, highest


def typical(field: Field, values: Floats) -> float:
    """The commonest category, or a middle value, within the field's limits."""
    if field.type == "text":
        return NO_TEXT
    present = values[~np.isnan(field.without_special(values))]
    if field.type == "category":
        counts = np.bincount(present.astype(int), minlength=len(field.categories) + 1)
        named = counts[: max(len(field.categories), 1)]
        return float(named.argmax())
    middle = np.sort(present)[(len(present) - 1) // 2]
    middle = without_noise(middle) if field.type == "number" else middle
    return float(np.clip(middle, field.min, field.max))


def check_size(column: Column, values: Floats) -> None:
    huge = np.flatnonzero(np.abs(values) > LARGEST)
    if len(huge):
        raise TableError(f"The column '{column.name}' has numbers past the limit of {LARGEST:g}: {column.cite(huge)}.")


def beyond_limits(column: Column, values: Floats, low: float | None, high: float | None) -> list[str]:
    rows = np.flatnonzero(np.abs(values - np.clip(values, low, high)) > 0)
    if not len(rows):
        return []
    topic = Topic(Concern.READING, "Trained on values beyond the spec's limits:")
    text = f"'{column.name}' is trained on values beyond the spec's limits: {column.cite(rows)}."
    return [column.citing(rows, topic.note(text, f"'{column.name}'"))]


def declared_field(name: str, spec: FieldSpec) -> Field:
    keys = spec.model_dump(include={"type", "role", "description", "title", "reason", "reason_code", "cite"})
    keys.update(name=name, column=spec.column or name)
    if spec.is_ignored:
        return Field(**keys)
    keys |= spec.model_dump(include={"unit", "missing", "percent", "zone"})
    if spec.type in _NUMERIC:
        special = tuple(Level(code=code, label=label) for code, label in spec.special.items())
        keys.update(min=spec.min, max=spec.max, special=special, formula=spec.formula)
    if spec.type == "category":
        keys.update(categories=tuple(spec.levels), open=bool(spec.open) or not spec.levels)
        keys.update(many_levels=spec.has_many_levels, within=spec.within)
    if spec.role in ("input", "derived"):
        keys.update(monotone=spec.monotone, gap_effect=spec.gap_effect, flat=spec.flat, ordered=spec.ordered)
    return with_grammar(Field(**keys))


def _notation(declared: Field, column: Column) -> dict[str, Any]:
    """The ways of writing a value that the table used, and so requests may."""
    if declared.type == "date":
        return {"numbered": holds_dates_as_numbers(column), "days_since": column.days_since}
    signs = column.amounts.by_sign() if declared.type in _NUMERIC else {}
    if DURATION in signs:
        return {"duration": True}
    if signs.keys() & {PERCENT, FRACTION} and decimal_shift(declared, PERCENT) is None:
        return {"percent": "points"}
    return {}


def _contract(declared: Field, spec: FieldSpec, column: Column, values: Floats) -> dict[str, Any]:
    """What an input accepts, where the spec leaves that to the table."""
    ordinary = declared.without_special(values)
    present = ordinary[~np.isnan(ordinary)]
    if not len(present):
        raise TableError(f"The column '{column.name}' is empty. Leave it out with --ignore '{column.name}'.")
    has_gaps = bool(np.isnan(values).any())
    keys: dict[str, Any] = {"optional": has_gaps if spec.optional is None else spec.optional}
    if spec.type != "category":
        keys["range"] = (present.min(), present.max())
    if spec.type in _NUMERIC:
        low, high = widened(column, ordinary)
        keys["min"] = low if spec.min is None else spec.min
        keys["max"] = high if spec.max is None else spec.max
    return keys


def _with_example(field: Field, spec: FieldSpec, values: Floats | None) -> Field:
    if field.is_ignored:
        return field
    example = spec.example.isoformat() if isinstance(spec.example, date) else spec.example
    if example is not None:
        try:
            CellReader(field).read(example)
        except Refused as refusal:
            suits_another_table = refusal.problem.type in ("out_of_limits", "unknown_category")
            if values is None or not suits_another_table:
                raise SpecError(f"The spec's example is not accepted: {refusal.problem.msg}") from None
            example = None
    if example is None and values is not None:
        example = field.show(typical(field, values))
    return field.model_copy(update={"example": example})


def _values(spec: FieldSpec, column: Column) -> Floats:
    if spec.type == "flag":
        words = column.coded(FLAG_CODES, otherwise=np.nan)
        values = np.where(np.isin(column.numbers, (0, 1)), column.numbers, words)
    else:
        values = column.days if spec.type == "date" else column.numbers
    if spec.type == "integer":
        values = np.where(values % 1 == 0, values, np.nan)
    if len(column.strays(values)):
        advice = f", name a value that means a gap with --missing, or pass --category '{column.name}'"
        raise stray_error(column, values, _NOUNS[spec.type], advice)
    return values


def texts_of(column: Column) -> tuple[list[str], Floats]:
    """A text field's distinct texts in order, and each row's position among them, or NaN for a blank."""
    spelt, codes = column.distinct
    texts = sorted(text for text in spelt if text.strip())
    places = {text: position for position, text in enumerate(texts)}
    positions = np.array([places.get(text, np.nan) for text in spelt], dtype=float)
    return texts, positions[codes]


def _text_field(declared: Field, spec: FieldSpec, column: Column) -> tuple[Field, Floats]:
    texts, values = texts_of(column)
    counts = np.bincount(values[~np.isnan(values)].astype(int), minlength=1)
    # A rare text could be someone's own.
    common = texts[counts.argmax()] if counts.max() >= TERM_ROWS else declared.name.replace("_", " ")
    optional = bool(np.isnan(values).any()) if spec.optional is None else spec.optional
    return declared.model_copy(update={"optional": optional, "example": str(spec.example or common)}), values


def _categories(name: str, spec: FieldSpec, column: Column) -> tuple[Floats, dict[str, Any]]:
    if spec.has_many_levels:
        levels = spec.levels or [Level(code=level, label=level) for level in rated_levels(column)]
        return category_positions(column, levels), {"categories": levels, "open": spec.open is not False}
    levels = spec.levels or [Level(code=level, label=level) for level in kept_levels(column)]
    values = category_positions(column, levels)
    pooled = np.flatnonzero(values == len(levels))
    if not spec.levels:
        has_others = bool(len(pooled)) or len(column.spellings) > MANY_LEVELS
        return values, {"categories": levels, "open": has_others if spec.open is None else spec.open}
    if len(pooled) and not spec.open:
        raise SpecError(
            f"The column '{column.name}' has categories that the spec does not list: {column.cite(pooled)}. "
            f"Add them to the categories of '{name}', or set open = true to pool them."
        )
    return values, {}


def category_positions(column: Column, levels: list[Level]) -> Floats:
    """Each row's position among the levels: one past the end for any other category, and NaN for a blank."""
    index = CategoryIndex(levels)
    texts, codes = column.distinct
    positions = np.full(len(texts), np.nan)
    for code, text in enumerate(texts):
        if text.strip():
            found = index.find(text)
            positions[code] = len(levels) if found is None else found
    return positions[codes]
