"""Inferring a spec's fields from a table."""

from __future__ import annotations

from tabserve.common.names import snake_case
from tabserve.fields.field import FieldType
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.kinds import AS_ASKED, Kind
from tabserve_training.data.levels import LookAlikes
from tabserve_training.data.unclear_dates import with_dates_settled
from tabserve_training.inference.drafts import Draft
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
from tabserve_training.inference.sentinels import shared_codes
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides


def infer_fields(table: RawTable, overrides: Overrides) -> tuple[dict[str, FieldSpec], list[str]]:
    """A spec for every column but the target, and what the user should know about the guesses."""
    ignored, protected = named_columns(table, overrides.ignore), named_columns(table, overrides.protect)
    causes = dict.fromkeys(ignored, AS_ASKED)
    if overrides.count:
        causes[table.require("count column", overrides.count).name] = "the count"
    if case_id := id_column(table, overrides):
        causes[case_id] = "the id"
    table = table.disregarding(causes.keys() | protected)
    not_dates = set(stated_types(table, overrides))
    if overrides.target:
        not_dates.add(table.require("target column", overrides.target).name)
    table = with_dates_settled(table, overrides.date, not_dates, causes.keys() | protected)
    target = table.require("target column", overrides.target) if overrides.target else None
    controls = control_columns(table, overrides)
    if target and target.name in ignored | protected | controls:
        raise TableError(f"'{target.name}' is the target, so it cannot be ignored, protected or a control.")
    types = factor_types(table, overrides) | stated_types(table, overrides)
    drafts = []
    for column in table.columns:
        if column.name in causes:
            drafts.append(Draft(column, Kind("category", causes[column.name])))
        elif column is not target:
            marks = added_marks((), column, table, overrides)
            drafts.append(Draft.of(column, marks, types.get(column.name), stated_codes(column, table, overrides)))
    shared = shared_codes([column.numbers for column in _used(drafts, "number")])
    for draft in drafts:
        draft.settle_gaps(shared)

    look_alikes = None
    if target is not None:
        look_alikes = LookAlikes(target, _used(drafts, "number"), _used(drafts, "category", "flag"))
    directed = directed_columns(table, overrides)
    fields: dict[str, FieldSpec] = {}
    for draft in drafts:
        name = _unused_name(draft.column, fields)
        draft.is_directed = draft.column.name in directed
        fields[name] = draft.field(look_alikes, is_protected=draft.column.name in protected)
        if draft.column.name == case_id:
            fields[name] = FieldSpec(column=case_id, type="category", role="id")
        if draft.column.name in controls and fields[name].role == "input":
            fields[name] = fields[name].model_copy(update={"role": "control", "min": None, "max": None})
    if not any(field.role == "input" for field in fields.values()):
        why = "; ".join(f"'{field.column}' is {field.description or field.role}" for field in fields.values())
        raise TableError(f"'{table.name}' has no column to predict from: {why or 'it has only the target'}.")
    return fields, [note for draft in drafts for note in draft.notes]


def _used(drafts: list[Draft], *types: FieldType) -> list[Column]:
    kept = [draft for draft in drafts if draft.kind.type in types and not draft.kind.ignored_because]
    return [draft.column for draft in kept if not draft.column.gaps.all()]


def _unused_name(column: Column, taken: dict[str, FieldSpec]) -> str:
    name = snake_case(column.name) or f"column_{column.position + 1}"
    while name in taken:
        name = f"{name}_{column.position + 1}"
    return name
