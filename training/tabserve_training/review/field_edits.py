"""A change to a field's role, direction or wording, written into the text of a spec."""

from __future__ import annotations

from typing import Any

import tomlkit

from tabserve.common.errors import NotFound, TabserveError
from tabserve.tables.options import TableError
from tabserve_training.data.columns import RawTable
from tabserve_training.inference.constraints import Keys, stated_constraints
from tabserve_training.project.stated.writing import without_empty_cells
from tabserve_training.project.writing import readable, with_field_changes
from tabserve_training.review.changes import FieldChange, Keep, Release, Reword, SetDirection, SetNote, SetRole, Step
from tabserve_training.review.columns import inferred_field
from tabserve_training.review.origins import Origin
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec

_OF_A_TABLE = dict.fromkeys(("bands", "groups", "keep"))
_ROLES = {"input": "Use", "ignored": "Ignore", "protected": "Protect"}


def with_field_change(text: str, spec: Spec, origin: Origin, change: FieldChange) -> Step:
    name, table = change.field, origin.table
    if name not in spec.fields:
        raise NotFound(f"There is no field '{name}'.")
    column = spec.column_of(name)
    keys: Keys
    match change:
        case SetRole():
            keys, words = _role(spec, table, change), f"{_ROLES[change.role]} {column}"
            if change.role != "input":
                text = _without_lines_of(text, spec, name, and_pairs=True)
        case SetDirection():
            keys, words = _direction(spec, table, change), f"Direction of {column}: {change.direction}"
        case Reword():
            keys, words = {"reason": _reason(change)}, f"Reword the reason for {column}"
        case SetNote():
            keys, words = {"note": change.note or None}, f"Note on {column}"
        case Keep():
            keys, words = {"keep": True}, f"Keep a table for {column}"
        case Release():
            keys, words = dict(_OF_A_TABLE), f"Leave the table of {column} to training"
            text = _without_lines_of(text, spec, name, and_pairs=False)
    origin.check_keys(name, keys)
    return Step(with_field_changes(text, {name: keys}), words)


def _role(spec: Spec, table: RawTable, change: SetRole) -> Keys:
    name, field = change.field, spec.fields[change.field]
    if change.role == "ignored":
        return {"role": "ignored"} | _OF_A_TABLE
    keys: Keys = {}
    if _was_never_read(field):
        field = _first_reading(spec, table, change)
        keys = _keys_of(field, spec)
    if change.role == "protected":
        return keys | {"role": "protected"} | _OF_A_TABLE
    return keys | {"role": None} | _as_used(spec, table, name, field)


def _as_used(spec: Spec, table: RawTable, name: str, field: FieldSpec) -> Keys:
    """What --use would state, so that an age in credit favours the old however it comes into the model."""
    if field.formula:
        return {}
    fields = spec.fields | {name: field.model_copy(update={"role": "protected"})}
    return stated_constraints(spec.model_copy(update={"fields": fields}), table, Overrides(use=[name]))[name]


def _was_never_read(field: FieldSpec) -> bool:
    """Inference says why it ignores a column, and nothing else of it."""
    return field.is_ignored and not (field.formula or field.levels or field.max is not None or field.type == "flag")


def _first_reading(spec: Spec, table: RawTable, change: SetRole) -> FieldSpec:
    try:
        return inferred_field(table, spec, change.field, change.type)
    except TableError as error:
        if change.type:
            raise
        cause = str(error).rpartition("to predict from: ")[2]
        raise TabserveError(f"{cause} To read it all the same, choose its type.") from None


def _keys_of(inferred: FieldSpec, spec: Spec) -> Keys:
    keys = inferred.model_dump(exclude_defaults=True, exclude={"column"} | ({"optional"} if spec.guess else set()))
    return {"description": None, "type": inferred.type} | {key: readable(value) for key, value in keys.items()}


def _direction(spec: Spec, table: RawTable, change: SetDirection) -> Keys:
    if change.direction == "guess":
        unstated = spec.fields[change.field].model_copy(update={"monotone": None, "flat": None, "free": False})
        keys = dict.fromkeys(("monotone", "flat", "free")) | _as_used(spec, table, change.field, unstated)
        return {key: value for key, value in keys.items() if key != "role"}
    named = {each: [change.field] * (each == change.direction) for each in ("increasing", "decreasing", "free")}
    overrides = Overrides(increasing=named["increasing"], decreasing=named["decreasing"], free=named["free"])
    return stated_constraints(spec, table, overrides)[change.field]


def _reason(change: Reword) -> Any:
    if change.low == change.high:
        return change.low or None
    sides = tomlkit.inline_table()
    sides.update({side: words for side, words in (("low", change.low), ("high", change.high)) if words})
    return sides


def _without_lines_of(text: str, spec: Spec, name: str, *, and_pairs: bool) -> str:
    """The `[rating]` section, without what it states of a field or of the parts of its date."""

    def names_it(*inputs: str | None) -> bool:
        return any(each and name in (spec.field_named(each), each.partition(".")[0]) for each in inputs)

    fixed = [names_it(line.field, line.field_2) and (and_pairs or not line.field_2) for line in spec.rating.fixed]
    pairs = [and_pairs and names_it(*pair.fields) for pair in spec.rating.pairs or ()]
    if not any([*fixed, *pairs]):
        return text
    document: Any = tomlkit.parse(text)
    for key, are_gone in (("fixed", fixed), ("pairs", pairs)):
        for number in reversed([number for number, is_gone in enumerate(are_gone) if is_gone]):
            del document["rating"][key][number]
    return without_empty_cells(document)
