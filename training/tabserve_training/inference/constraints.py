"""What the command line says of a field's direction, its gaps and its use, in a new spec or one that exists."""

from __future__ import annotations

from typing import Any

from tabserve_training.data.columns import RawTable
from tabserve_training.inference.orders import spelt_order
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec, SpecError

Keys = dict[str, Any]


def stated_constraints(spec: Spec, table: RawTable, overrides: Overrides) -> dict[str, Keys]:
    """The keys to change in each field. None removes a key."""
    changes: dict[str, Keys] = {}
    for spelling in overrides.use:
        name = _field_name(spec, table, spelling)
        if spec.fields[name].is_ignored:
            raise SpecError(f"'{spelling}' is ignored, not protected. To use it, pass --number, --category or --date.")
        if spec.fields[name].role == "protected":
            changes[name] = {"role": None}

    directions = {"increasing": overrides.increasing, "decreasing": overrides.decreasing, None: overrides.free}
    stated: dict[str, str | None] = {}
    for direction, spellings in directions.items():
        for spelling in spellings:
            name = _input_name(spec, table, spelling, changes)
            if stated.setdefault(name, direction) != direction:
                raise SpecError(f"Give '{spelling}' only one of --increasing, --decreasing and --free.")
            keys = changes.setdefault(name, {})
            keys.update(monotone=direction, flat=None, free=not direction or None)
            keys.update(_order_for_direction(name, spec.fields[name]) if direction else {"gap_effect": None})

    for spelling in overrides.require:
        changes.setdefault(_input_name(spec, table, spelling, changes), {})["optional"] = False
    return changes


def _field_name(spec: Spec, table: RawTable, spelling: str) -> str:
    name = spec.field_named(spelling) or spec.field_named(table.require("column", spelling).name)
    if name is None:
        raise SpecError(f"The spec has no field for the column '{spelling}'.")
    return name


def _input_name(spec: Spec, table: RawTable, spelling: str, changes: dict[str, Keys]) -> str:
    name = _field_name(spec, table, spelling)
    role = spec.fields[name].role
    if role not in ("input", "derived") and "role" not in changes.get(name, {}):
        raise SpecError(f"'{spelling}' is {role}, so it can have no direction and cannot be required.")
    return name


def _order_for_direction(name: str, field: FieldSpec) -> Keys:
    if field.type == "text":
        raise SpecError(f"'{name}' is a text, which cannot have a direction.")
    if field.type != "category" or field.ordered:
        return {}
    order = spelt_order([level.code for level in field.levels])
    if order is None:
        raise SpecError(
            f"The categories of '{name}' have no plain order. "
            "List them from low to high in the spec, and set ordered = true there."
        )
    return {"categories": tuple(order), "ordered": True, "open": None}
