"""Applying a spec to a table: the fields that will be served, and their inner values."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from tabserve.model.cells import FLAG_CODES, CellReader, Refused
from tabserve.model.errors import listing
from tabserve.model.fields import Field, Floats, Indices, Level, Target
from tabserve.model.names import category_key
from tabserve.tables.numbers import FILE_GAPS
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.families import families_by_content, families_by_id
from tabserve_training.data.kinds import MANY_LEVELS, kept_levels, stray_error
from tabserve_training.data.target import read_target
from tabserve_training.spec import LARGEST, FieldSpec, Spec, SpecError


@dataclass(frozen=True)
class Dataset:
    fields: list[Field]
    target: Target
    values: Floats
    """One column an input field."""
    y: Floats
    protected: dict[str, Floats]
    """Those protected fields that the table has. They stay out of `values`, and so out of every network."""
    notes: list[str]
    families: Indices | None = None
    """Rows that share a number here are held out together."""

    def families_of(self, rows: Indices) -> tuple[Indices, Indices]:
        """Among these rows, the position of each family's first, and each row's family."""
        _, firsts, families = np.unique(rows if self.families is None else self.families[rows], True, True)
        return firsts, families

    @property
    def inputs(self) -> list[Field]:
        return [field for field in self.fields if field.role == "input"]

    @property
    def rows(self) -> int:
        return len(self.y)


def build_dataset(spec: Spec, table: RawTable) -> Dataset:
    target_column = table.require("target column", spec.target.column)
    target, y, notes = read_target(spec.target, target_column)
    kept = np.flatnonzero(~np.isnan(y))
    if target.task == "regression":
        _check_size(target_column, y)
        notes += _beyond_limits(target_column, y, target.min, target.max)
    if len(kept) < len(y):
        notes.append(f"{len(y) - len(kept):,} of {len(y):,} rows have no usable target and are left out.")
    fields, inputs, protected = [], [], {}
    used = {target_column.position: "the target"}
    for name, field_spec in spec.fields.items():
        spellings = (spec.column_of(name), name)
        column = table.require("column", *spellings) if field_spec.role == "input" else table.find(*spellings)
        if column and field_spec.role != "ignored" and used.setdefault(column.position, f"'{name}'") != f"'{name}'":
            raise SpecError(f"The column '{column.name}' would be both '{name}' and {used[column.position]}.")
        if column is None or field_spec.role == "ignored":
            fields.append(_with_example(_declared(name, field_spec), field_spec, None))
            continue
        column = column if len(kept) == len(y) else column.take(kept)
        field, values = read_field(name, field_spec, column)
        fields.append(field)
        if field.role == "protected":
            protected[name] = values
        else:
            inputs.append(values)
            notes += _beyond_limits(column, values, field.min, field.max)
    if target.task == "multiclass" and (marked := [f.name for f in fields if f.monotone]):
        raise SpecError(f"'{marked[0]}' cannot be monotone: a target of several classes has no direction.")
    matrix = np.column_stack(inputs)
    group = table.find(spec.table.group) if spec.table.group else None
    if spec.table.group and not group:
        raise SpecError(f"The table has no column '{spec.table.group}' to group its rows by.")
    families = families_by_id(group.take(kept)) if group else families_by_content(matrix)
    if families is not None:
        sharing = f"'{group.name}'" if group else "inputs"
        notes.append(f"Rows with the same {sharing} are held out together, so that they cannot flatter the scores.")
    return Dataset(fields, target, matrix, y[kept], protected, notes, families)


def describe_dataset(dataset: Dataset) -> list[str]:
    target = dataset.target
    classes = f": {listing(target.labels)}" if target.classes else ""
    positive = f", where '{target.labels[1]}' is the positive class" if target.task == "binary" else ""
    kinds = Counter(field.type for field in dataset.inputs)
    lines = [
        f"{dataset.rows:,} rows. Predicting '{target.column}' ({target.task}{classes}{positive}).",
        f"Inputs: {', '.join(f'{count} {kind}' for kind, count in kinds.items())}.",
    ]
    for field in dataset.fields:
        if field.role == "ignored":
            lines.append(f"Ignored '{field.column}'" + (f": {field.description}." if field.description else "."))
        elif field.role == "protected":
            lines.append(f"Protected '{field.column}': never used to predict.")
        elif field.open:
            lines.append(f"'{field.column}' keeps {len(field.categories)} categories; rare and unseen ones are pooled.")
    return lines + dataset.notes


def read_field(name: str, spec: FieldSpec, column: Column) -> tuple[Field, Floats]:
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
    _check_size(column, values)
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


def _declared(name: str, spec: FieldSpec) -> Field:
    common = spec.model_dump(include={"type", "role", "description"})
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


def _check_size(column: Column, values: Floats) -> None:
    if len(huge := np.flatnonzero(np.abs(values) > LARGEST)):
        raise TableError(f"The column '{column.name}' has numbers past the limit of {LARGEST:g}: {column.cite(huge)}.")


def _beyond_limits(column: Column, values: Floats, low: float | None, high: float | None) -> list[str]:
    rows = np.flatnonzero(np.abs(values - np.clip(values, low, high)) > 0)
    return [f"'{column.name}' is trained on values beyond the spec's limits: {column.cite(rows)}."] if len(rows) else []
