"""Inferring a spec from a table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from tabserve.common.figures import plain
from tabserve.common.names import snake_case
from tabserve.fields.field import FieldType
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.fields import widened
from tabserve_training.data.kinds import MANY_LEVELS, Kind, classify, kept_levels, named_like_an_id
from tabserve_training.data.target import MIN_ROWS
from tabserve_training.spec.fields import FieldSpec, Mark
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec, SpecError

_SENSITIVE = re.compile(
    r"(^|_)(sex|gender|race|ethnicity|ethnic|religion|age|marital|married|disability|nationality|native_country"
    r"|foreign_worker|birth|birthdate|dob|pregnant)(_|$)|性别|性別|年龄|民族|성별|나이|연령"
)


def infer_fields(table: RawTable, overrides: Overrides) -> tuple[dict[str, FieldSpec], list[str]]:
    """A spec for every column but the target, and what the user should know about the guesses."""
    target = table.require("target column", overrides.target) if overrides.target else None
    ignored, protected = _named(table, overrides.ignore), _named(table, overrides.protect)
    forced = _stated_types(table, overrides)
    if target and target.name in ignored | protected:
        raise TableError(f"'{target.name}' is the target, so it cannot be ignored or protected.")
    fields: dict[str, FieldSpec] = {}
    notes = []
    for column in (column for column in table.columns if column is not target):
        if column.name in ignored:
            kind = Kind("category", "as asked")
        else:
            kind = Kind(forced[column.name]) if column.name in forced else classify(column)
        notes += [kind.note] if kind.note else []
        fields[_unused_name(column, fields)] = _field(column, kind, column.name in protected)
    if not any(field.role == "input" for field in fields.values()):
        causes = "; ".join(f"'{f.column}' is {f.description or f.role}" for f in fields.values())
        raise TableError(f"'{table.name}' has no column to predict from: {causes or 'it has only the target'}.")
    return fields, notes


def field_changes(spec: Spec, table: RawTable, overrides: Overrides) -> dict[str, dict[str, Any]]:
    """The keys that the overrides change in each field of an existing spec. None removes a key."""
    ignored, protected = _named(table, overrides.ignore), _named(table, overrides.protect)
    types = _stated_types(table, overrides)
    unlisted = protected | types.keys()
    changes: dict[str, dict[str, Any]] = {}
    for name, field in spec.fields.items():
        column = table.find(spec.column_of(name), name)
        if column is None:
            continue
        unlisted.discard(column.name)
        keys: dict[str, Any] = {}
        if column.name in types and field.role == "ignored":
            keys |= {"role": None, "description": None}
        if column.name in types and types[column.name] != field.type:
            keys |= dict.fromkeys(("min", "max", "categories", "labels", "open", "example"))
            keys["type"] = types[column.name]
        if column.name in ignored | protected:
            keys["role"] = "protected" if column.name in protected else "ignored"
        if marks := added_marks(field.missing, column, table, overrides):
            keys |= {"missing": [*field.missing, *marks], "optional": None}
        changes[name] = keys
    if unlisted:
        raise SpecError(f"The spec has no field for the column '{min(unlisted)}'. Add one there.")
    return changes


def added_marks(known: Sequence[Mark], column: Column, table: RawTable, overrides: Overrides) -> list[Mark]:
    """The values of `--missing` that concern this column, and are not yet known to mean a gap."""
    return [mark for mark in overrides.missing if column.without(known).without([mark]) is not column]


def _named(table: RawTable, names: Sequence[str]) -> set[str]:
    return {table.require("column", name).name for name in names}


def _stated_types(table: RawTable, overrides: Overrides) -> dict[str, FieldType]:
    stated: dict[FieldType, Sequence[str]] = {
        "category": overrides.category,
        "number": overrides.number,
        "date": overrides.date,
    }
    types: dict[str, FieldType] = {}
    for kind, names in stated.items():
        for name in _named(table, names):
            if name in types:
                raise TableError(f"'{name}' cannot be both a {types[name]} and a {kind}.")
            types[name] = kind
    return types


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
