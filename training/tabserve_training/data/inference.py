"""Inferring a spec from a table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabserve.model.fields import Task, plain
from tabserve.model.names import snake_case
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.dataset import widened
from tabserve_training.data.kinds import MANY_LEVELS, Kind, classify, kept_levels, named_like_an_id
from tabserve_training.data.target import MIN_ROWS, read_target
from tabserve_training.spec import FieldSpec, TargetSpec

_SENSITIVE = re.compile(
    r"(^|_)(sex|gender|race|ethnicity|ethnic|religion|age|marital|married|disability|nationality|native_country"
    r"|foreign_worker|birth|birthdate|dob|pregnant)(_|$)|性别|性別|年龄|民族|성별|나이|연령"
)


@dataclass(frozen=True)
class Choices:
    """What the user said on the command line."""

    target: str | None = None
    task: Task | None = None
    ignore: Sequence[str] = ()
    protect: Sequence[str] = ()
    category: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return [*filter(None, [self.target]), *self.ignore, *self.protect, *self.category]


def infer_target(table: RawTable, choices: Choices) -> TargetSpec:
    assert choices.target is not None
    column = table.require("target column", choices.target)
    target, values, _ = read_target(TargetSpec(column=column.name, task=choices.task), column)
    if target.task == "regression":
        lowest = 0 if np.nanmin(values) >= 0 else None
        return TargetSpec(column=column.name, task=target.task, min=lowest, unit=column.unit)
    positive = target.classes[1].code if target.task == "binary" else None
    return TargetSpec(column=column.name, task=target.task, positive=positive)


def infer_fields(table: RawTable, choices: Choices) -> tuple[dict[str, FieldSpec], list[str]]:
    """A spec for every column but the target, and what the user should know about the guesses."""
    target = table.require("target column", choices.target) if choices.target else None
    ignored, protected, forced = (
        {table.require("column", name).name for name in names}
        for names in (choices.ignore, choices.protect, choices.category)
    )
    if target and target.name in ignored | protected:
        raise TableError(f"'{target.name}' is the target, so it cannot be ignored or protected.")
    fields: dict[str, FieldSpec] = {}
    notes = []
    for column in (column for column in table.columns if column is not target):
        if column.name in ignored:
            kind = Kind("category", "as asked")
        else:
            kind = Kind("category") if column.name in forced else classify(column)
        notes += [kind.note] if kind.note else []
        fields[_unused_name(column, fields)] = _field(column, kind, column.name in protected)
    if not any(field.role == "input" for field in fields.values()):
        causes = "; ".join(f"'{f.column}' is {f.description or f.role}" for f in fields.values())
        raise TableError(f"'{table.name}' has no column to predict from: {causes or 'it has only the target'}.")
    return fields, notes


def infer_group(table: RawTable, fields: dict[str, FieldSpec]) -> str | None:
    """An id that repeats, such as a customer's over several years."""
    for name, field in fields.items():
        column = table.require("column", field.column or name)
        if field.role == "ignored" and named_like_an_id(column):
            ids = column.levels
            if MIN_ROWS <= len(ids) < 0.9 * sum(ids.values()) and max(ids.values()) < table.rows / 5:
                return column.name
    return None


def suggest_protection(fields: dict[str, FieldSpec]) -> list[str]:
    columns = [f.column or name for name, f in fields.items() if f.role == "input" and _SENSITIVE.search(name)]
    flags = " ".join(f"--protect {c}" if re.fullmatch(r"\w+", c) else f"--protect '{c}'" for c in columns)
    advice = f"If these describe people, consider {flags}: a protected column is audited but never used to predict."
    return [advice] if columns else []


def _unused_name(column: Column, taken: dict[str, FieldSpec]) -> str:
    name = snake_case(column.name) or f"column_{column.position + 1}"
    while name in taken:
        name = f"{name}_{column.position + 1}"
    return name


def _field(column: Column, kind: Kind, protected: bool) -> FieldSpec:
    if kind.ignored_because:
        return FieldSpec(column=column.name, type=kind.type, role="ignored", description=kind.ignored_because)
    if protected:  # no limits and no closed list: a protected value should never be why a row is refused
        return FieldSpec(column=column.name, type=kind.type, role="protected", open=kind.type == "category" or None)
    details: dict[str, Any] = {}
    if kind.type == "category":
        details = {"categories": kept_levels(column), "open": len(column.spellings) > MANY_LEVELS or None}
        has_gaps = sum(column.levels.values()) < len(column.lines)
    else:
        has_gaps = bool(column.gaps.any())
    if kind.type == "number":
        low, high = widened(column, column.numbers)
        details = {"min": plain(low), "max": plain(high), "unit": column.unit}
    return FieldSpec(column=column.name, type=kind.type, optional=has_gaps or None, **details)
