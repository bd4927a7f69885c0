"""What the command line changes in the fields of an existing spec."""

from __future__ import annotations

from collections.abc import Sequence

from tabserve.common.names import category_key
from tabserve.fields.field import IGNORED_ROLES, FieldType
from tabserve_training.data.columns import RawTable
from tabserve_training.data.unclear_dates import stated_day_counts
from tabserve_training.inference.drafts import Keys, labelled_codes
from tabserve_training.inference.overrides import (
    added_marks,
    control_columns,
    directed_columns,
    factor_types,
    id_column,
    named_columns,
    stated_codes,
    stated_types,
)
from tabserve_training.spec.fields import FieldSpec, Mark
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec, SpecError

_KEYS_OF_A_TYPE = (
    *("min", "max", "percent", "zone", "first_year", "days_since", "special", "many_levels", "within"),
    *("categories", "labels", "open", "ordered", "example"),
)


def field_changes(spec: Spec, table: RawTable, overrides: Overrides) -> dict[str, Keys]:
    """The keys that the overrides change in each field of an existing spec. None removes a key."""
    ignored, protected = named_columns(table, overrides.ignore), named_columns(table, overrides.protect)
    types = factor_types(table, overrides) | stated_types(table, overrides)
    controls = control_columns(table, overrides)
    case_id = id_column(table, overrides)
    unlisted = protected | controls | types.keys() | ({case_id} if case_id else set())
    directed = directed_columns(table, overrides)
    changes: dict[str, Keys] = {}
    for name, field in spec.fields.items():
        column = table.find(spec.column_of(name), name)
        if case_id and field.role == "id":
            changes[name] = {"role": "ignored"}
        if column is None:
            continue
        unlisted.discard(column.name)
        if column.name == case_id:
            changes[name] = {"role": "id"} | ({"description": None} if field.role == "ignored" else {})
        if name in changes:
            continue
        keys = changes[name] = _retyped(field, types[column.name]) if column.name in types else {}
        if year := stated_day_counts(table, overrides.date).get(column.name):
            keys["days_since"] = year
        if column.name in ignored | protected:
            keys["role"] = "protected" if column.name in protected else "ignored"
        elif column.name in controls:
            keys["role"] = "control"
        is_used = keys.get("role", field.role) not in IGNORED_ROLES
        marks = added_marks(field.missing, column, table, overrides) if is_used else []
        if marks:
            keys.update(missing=[*field.missing, *marks], optional=None)
            if field.categories:
                keys["categories"] = _without_marks(field.categories, marks)
            if any(float(code) in marks for code in field.special):
                keys["special"] = {code: label for code, label in field.special.items() if float(code) not in marks}
        if column.name in directed and field.open and not field.labels:
            levels = [*(field.categories or ()), *column.without(keys.get("missing", field.missing)).levels]
            keys["categories"] = _without_marks(list({category_key(level): level for level in levels}.values()), marks)
        if codes := stated_codes(column, table, overrides):
            keys["special"] = labelled_codes(codes) | keys.get("special", field.special)
            keys["missing"] = [mark for mark in keys.get("missing", field.missing) if mark not in codes] or None
    if unlisted:
        raise SpecError(f"The spec has no field for the column '{min(unlisted)}'. Add one there.")
    return changes


def _without_marks(categories: Sequence[str], marks: Sequence[Mark]) -> list[str]:
    keys = {category_key(str(mark)) for mark in marks}
    return [code for code in categories if category_key(code) not in keys]


def _retyped(field: FieldSpec, kind: FieldType) -> Keys:
    keys: Keys = {}
    if field.is_ignored:
        keys.update(role=None, description=None)
    if kind != field.type:
        keys.update(dict.fromkeys(_KEYS_OF_A_TYPE), type=kind)
        if kind != "number" or field.type == "category":
            keys.update(monotone=None, gap_effect=None, flat=None)
    return keys
