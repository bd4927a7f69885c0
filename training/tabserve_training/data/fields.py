"""Reading one column as the field that a spec describes."""

from __future__ import annotations

from datetime import date
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.names import category_key
from tabserve.fields.cells import FLAG_CODES, CellReader, Refused
from tabserve.fields.field import Field, Level
from tabserve.tables.numbers import FILE_GAPS
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column
from tabserve_training.data.kinds import MANY_LEVELS, kept_levels, stray_error
from tabserve_training.spec.fields import LARGEST, FieldSpec
from tabserve_training.spec.spec import SpecError


def read_field(name: str, spec: FieldSpec, column: Column) -> tuple[Field, Floats]:
    column = column.without(spec.missing)
    declared = _declared(name, spec)
    learned: dict[str, Any] = {}
    if spec.type == "category":
        values, learned = _categories(name, spec, column)
    else:
        values = _values(name, spec, column)
    present = values[~np.isnan(values)]
    if spec.role == "input":
        if not len(present):
            raise TableError(f"The column '{column.name}' is empty. Set role = \"ignored\" for '{name}' in the spec.")
        learned["optional"] = len(present) < len(values) if spec.optional is None else spec.optional
        if spec.type != "category":
            learned["range"] = (present.min(), present.max())
        if spec.type in ("number", "integer"):
            low, high = widened(column, values)
            learned["min"] = low if spec.min is None else spec.min
            learned["max"] = high if spec.max is None else spec.max
    learned["has_time"] = spec.type == "date" and bool((present % 1).any())
    field = Field.model_validate(declared.model_dump() | learned)
    return _with_example(field, spec, values if spec.role == "input" else None), values


def widened(column: Column, values: Floats) -> tuple[float, float]:
    """The range widened by its own width each way, and not below zero for a column without negatives."""
    check_size(column, values)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    width = high - low or max(abs(high), 1.0)
    tidy_low, tidy_high = (float(f"{limit:.12g}") for limit in (low - width, high + width))
    return max(min(tidy_low, low), 0.0 if low >= 0 else -np.inf), max(tidy_high, high)


def typical(field: Field, values: Floats) -> float:
    """The commonest category, or a middle value, within the field's limits."""
    present = values[~np.isnan(values)]
    if field.type == "category":
        counts = np.bincount(present.astype(int), minlength=len(field.categories) + 1)
        return float(counts[: max(len(field.categories), 1)].argmax())
    middle = np.quantile(present, 0.5, method="lower")
    return float(np.clip(middle, field.min, field.max))


def unread_field(name: str, spec: FieldSpec) -> Field:
    """A field whose column is absent or ignored."""
    return _with_example(_declared(name, spec), spec, None)


def _declared(name: str, spec: FieldSpec) -> Field:
    common = spec.model_dump(include={"type", "role", "description", "reason"})
    common.update(name=name, column=spec.column or name)
    if spec.role == "ignored":
        return Field(**common)
    numeric = spec.model_dump(include={"min", "max"}) if spec.type in ("number", "integer") else {}
    is_open = spec.type == "category" and (bool(spec.open) or not spec.levels)
    monotone = spec.monotone if spec.role == "input" else None
    return Field(**common, **numeric, unit=spec.unit, categories=tuple(spec.levels), open=is_open, monotone=monotone)


def _with_example(field: Field, spec: FieldSpec, values: Floats | None) -> Field:
    if field.role == "ignored":
        return field
    if spec.example is None:
        return field if values is None else field.model_copy(update={"example": field.show(typical(field, values))})
    example = spec.example.isoformat() if isinstance(spec.example, date) else spec.example
    try:
        CellReader(field).read(example)
    except Refused as refusal:
        if values is not None and refusal.problem.type in ("out_of_limits", "unknown_category"):
            return _with_example(field, spec.model_copy(update={"example": None}), values)  # it suits another table
        raise SpecError(f"The spec's example is not accepted: {refusal.problem.msg}") from None
    return field.model_copy(update={"example": example})


def _values(name: str, spec: FieldSpec, column: Column) -> Floats:
    if spec.type == "flag":
        words = column.coded(FLAG_CODES | dict.fromkeys(FILE_GAPS, np.nan), otherwise=np.nan)
        values = np.where(np.isin(column.numbers, (0, 1)), column.numbers, words)
    else:
        values = column.days if spec.type == "date" else column.numbers
    if spec.type == "integer":
        values = np.where(values % 1 == 0, values, np.nan)
    if len(column.strays(values)):
        kind = {"flag": "true, false, 1 or 0", "integer": "whole numbers"}.get(spec.type, f"{spec.type}s")
        raise stray_error(column, values, kind, f", or change the type of '{name}' in the spec")
    return values


def _categories(name: str, spec: FieldSpec, column: Column) -> tuple[Floats, dict[str, Any]]:
    levels = spec.levels or [Level(code=level, label=level) for level in kept_levels(column)]
    is_open = not spec.levels and len(column.spellings) > MANY_LEVELS if spec.open is None else spec.open
    codes = {category_key(text): float(p) for p, level in enumerate(levels) for text in (level.label, level.code)}
    values = column.coded(codes, otherwise=len(levels))
    if not is_open and len(unknown := np.flatnonzero(values == len(levels))):
        raise SpecError(
            f"The column '{column.name}' has categories that the spec does not list: {column.cite(unknown)}. "
            f"Add them to the categories of '{name}', or set open = true to pool them."
        )
    return values, {"categories": levels, "open": is_open}


def check_size(column: Column, values: Floats) -> None:
    if len(huge := np.flatnonzero(np.abs(values) > LARGEST)):
        raise TableError(f"The column '{column.name}' has numbers past the limit of {LARGEST:g}: {column.cite(huge)}.")


def beyond_limits(column: Column, values: Floats, low: float | None, high: float | None) -> list[str]:
    rows = np.flatnonzero(np.abs(values - np.clip(values, low, high)) > 0)
    return [f"'{column.name}' is trained on values beyond the spec's limits: {column.cite(rows)}."] if len(rows) else []
