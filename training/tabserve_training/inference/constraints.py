"""What the command line says of a field's direction, its gaps and its use, in a new spec or one that exists."""

from __future__ import annotations

from typing import Any

from tabserve.families.binary import POSITIVE
from tabserve_training.data.columns import RawTable
from tabserve_training.data.target.costs import target_cells
from tabserve_training.data.target.credit import decides_credit
from tabserve_training.data.target.reading import read_target
from tabserve_training.inference.bases import is_age, rises_with_age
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

    for name in {_field_name(spec, table, spelling) for spelling in overrides.use} - stated.keys():
        changes[name] = changes.get(name, {}) | _favouring_the_old(name, spec, table)

    for spelling in overrides.require:
        changes.setdefault(_input_name(spec, table, spelling, changes), {})["optional"] = False
    return changes


def _favouring_the_old(name: str, spec: Spec, table: RawTable) -> Keys:
    """In credit, age may never count against those of 62 and over (12 CFR 1002.6(b)(2)). So it counts for them."""
    field, column = spec.fields[name], table.require("column", spec.column_of(name), name)
    if field.monotone or field.free or field.flat or spec.target.implies_regression or not is_age(column.name):
        return {}
    target, _, _ = read_target(spec.target, target_cells(spec.target, table.require("column", spec.target.column)))
    if not decides_credit(spec, target):
        return {}
    positive_is_adverse = target.adverse == target.labels[POSITIVE]
    direction = "decreasing" if rises_with_age(column) == positive_is_adverse else "increasing"
    levels = {"categories": tuple(column.levels)} if field.type == "category" and not field.levels else {}
    return {"monotone": direction} | _order_for_direction(name, field.model_copy(update=levels))


def _field_name(spec: Spec, table: RawTable, spelling: str) -> str:
    name = spec.field_named(spelling) or spec.field_named(table.require("column", spelling).name)
    if name is None:
        raise SpecError(f"The spec has no field for the column '{spelling}'.")
    return name


def _input_name(spec: Spec, table: RawTable, spelling: str, changes: dict[str, Keys]) -> str:
    name = _field_name(spec, table, spelling)
    role = spec.fields[name].role
    if role not in ("input", "derived") and "role" not in changes.get(name, {}):
        advice = f" To predict from it, add --use '{spelling}'." if role == "protected" else ""
        raise SpecError(f"'{spelling}' is {role}, so it can have no direction and cannot be required.{advice}")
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
