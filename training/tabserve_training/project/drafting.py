"""Inferring a whole spec from a table, and what the command line changes in one that exists."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from tabserve.common.errors import TabserveError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.counts import refuse_totals
from tabserve_training.data.events import infer_event
from tabserve_training.data.fields import as_specified, category_positions
from tabserve_training.data.kinds import CONSTANT
from tabserve_training.data.levels import kept_levels
from tabserve_training.data.target.costs import target_cells
from tabserve_training.data.target.reading import read_target
from tabserve_training.data.unclear_dates import stated_day_counts
from tabserve_training.inference.calendar_years import calendar_year
from tabserve_training.inference.derived import with_operands_kept
from tabserve_training.inference.fields import infer_fields
from tabserve_training.inference.groups import infer_group
from tabserve_training.inference.orders import in_spelt_order
from tabserve_training.inference.overrides import added_marks
from tabserve_training.inference.protection import suggest_protection, with_default_protection
from tabserve_training.inference.sentinels import number_sentinels
from tabserve_training.inference.target.amounts import CLAIM_FAMILIES
from tabserve_training.inference.target.exposure import (
    exposure_unit,
    named_exposure,
    refuse_a_likely_exposure,
    refuse_a_rate,
    restatements,
)
from tabserve_training.inference.target.level import stated_level
from tabserve_training.inference.target.task import infer_target
from tabserve_training.project.safeguards import with_statements
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.reading import explain_problem
from tabserve_training.spec.spec import REGRESSION_FAMILIES, Spec, SpecError, TableSpec, TargetSpec

Keys = dict[str, Any]
"""Changes to a section of a spec. None removes a key."""

_KEYS_OF_EXPOSURE = ("exposure", "exposure_unit")
_KEYS_OF_A_TASK = (
    *("task", "min", "max", "positive", "adverse", "threshold", "family", "power", "offset", "cap"),
    *_KEYS_OF_EXPOSURE,
)


def draft_with_statements(table: RawTable, overrides: Overrides, location: TableSpec) -> tuple[Spec, list[str]]:
    """As training drafts it: with the columns that are protected by default, and the user's formulas and directions."""
    choices, protected = with_default_protection(table, with_operands_kept(table, overrides))
    spec, notes = draft_spec(table, choices, location)
    spec = with_statements(spec, table, choices)
    return spec, [*notes, *protected, *suggest_protection(spec.fields)]


def draft_spec(table: RawTable, overrides: Overrides, location: TableSpec | None = None) -> tuple[Spec, list[str]]:
    """The spec, and what the user should know about the guesses in it."""
    assert overrides.target is not None
    fields, notes = infer_fields(table, overrides)
    stated = table_changes(table, overrides)
    for name, field in fields.items():
        if field.column == stated.get("weight") and field.column != _column_name(table, overrides.exposure):
            fields[name] = FieldSpec(column=field.column, role="ignored", description="the weight")
        elif field.column == _column_name(table, overrides.exposure) and field.role == "ignored":
            raise SpecError(f"'{field.column}' cannot be the exposure, since it is ignored: {field.description}.")

    column = table.require("target column", overrides.target)
    marks = tuple(added_marks((), column, table, overrides))
    # Only negative ones, since a lone large claim is real.
    marks += tuple(mark for mark in number_sentinels(column.without(marks).numbers) if mark < 0)
    try:
        keys = _stated_target(table, overrides)
        exposures = _exposures(table, fields, overrides)
        target = infer_target(TargetSpec(column=column.name, missing=marks, **keys), column, exposures)
        if overrides.count and target.task == "regression" and not target.exposure:
            refuse_totals(table, overrides.count, column.name)
        if target.exposure:
            fields |= _restating_fields(table, fields, target.exposure, overrides)
        elif target.family in CLAIM_FAMILIES:
            if whole := _whole_years(table, fields):
                unit = overrides.exposure_unit or exposure_unit(whole, is_guessed=True)
                return draft_spec(table, replace(overrides, exposure=whole.name, exposure_unit=unit), location)
            refuse_a_likely_exposure(column, _untyped_numbers(table, fields, overrides))
        elif exposures:
            notes.append(
                f"'{exposures[0].name}' is an ordinary input here, since '{column.name}' holds classes. "
                "If it counts claims over that exposure, pass --exposure."
            )
        for name, field in fields.items():
            if field.special and field.column in (target.exposure, target.offset):
                fields[name] = _with_large_rows(field, table, overrides)
        if "group" not in stated:
            stated["group"] = infer_group(table, fields)
        if "time" not in stated:
            stated["time"], remarks = _infer_time(table, fields, target, overrides)
            notes += remarks
        section = (location or TableSpec()).model_copy(update=stated)
        return Spec(title=f"{target.column} from {table.name}", table=section, target=target, fields=fields), notes
    except ValidationError as error:
        raise TabserveError(" ".join(map(explain_problem, error.errors()))) from None


def _constants(table: RawTable, fields: dict[str, FieldSpec], kind: str) -> list[Column]:
    constant = {name: field for name, field in fields.items() if field.description == CONSTANT and field.type == kind}
    return [table.require("column", field.column or name) for name, field in constant.items()]


def _whole_years(table: RawTable, fields: dict[str, FieldSpec]) -> Column | None:
    """A column that is named as the exposure, and is 1 in every row."""
    named = named_exposure(_constants(table, fields, "number"))
    return next((column for column in named if (column.numbers == 1).all()), None)


def _restating_fields(
    table: RawTable, fields: dict[str, FieldSpec], exposure: str, overrides: Overrides
) -> dict[str, FieldSpec]:
    """The inputs that are the exposure again, as ignored fields. Those that the user gave a type stay."""
    numbers = _inputs_of_type(table, fields, "number")
    dates = [*_inputs_of_type(table, fields, "date"), *_constants(table, fields, "date")]
    causes = restatements(table.require("column", exposure), numbers, dates)
    stated = _typed_or_left_out(table, overrides)
    return {
        name: FieldSpec(column=field.column, type=field.type, role="ignored", description=causes[field.column])
        for name, field in fields.items()
        if field.column in causes and field.column not in stated and field.role == "input"
    }


def _with_large_rows(field: FieldSpec, table: RawTable, overrides: Overrides) -> FieldSpec:
    """An exposure that stands far above the rest is a fleet's, and no code, unless it is written as one, like 999."""
    assert field.column is not None
    codes = set(number_sentinels(table.require("column", field.column).numbers))
    codes |= {float(stated.rpartition("=")[2]) for stated in overrides.special}
    special = {code: label for code, label in field.special.items() if float(code) < 0 or float(code) in codes}
    return field.model_copy(update={"special": special, "max": None})


def _infer_time(
    table: RawTable, fields: dict[str, FieldSpec], target: TargetSpec, overrides: Overrides
) -> tuple[str | None, list[str]]:
    """The column that orders the rows, and notes."""
    _, y, _ = read_target(target, target_cells(target, table.require("target column", target.column)))
    if event := infer_event(_inputs_of_type(table, fields, "date"), y):
        return event.name, []
    is_policy_table = target.family in CLAIM_FAMILIES or target.exposure is not None
    numbers = _untyped_numbers(table, fields, overrides) if is_policy_table else []
    if year := calendar_year(numbers, y):
        note = f"With --control '{year.name}', every answer is for the latest year, and no request gives one."
        return year.name, [note]
    return None, []


def table_changes(table: RawTable, overrides: Overrides) -> Keys:
    if overrides.time and overrides.shuffle:
        raise TabserveError("Give either --time or --shuffle, not both.")
    columns = {"weight": overrides.weight, "count": overrides.count, "group": overrides.group, "time": overrides.time}
    keys: Keys = {}
    for key, name in columns.items():
        if name:
            keys[key] = table.require(f"{key} column", name).name
    for key, name in keys.items():
        if overrides.target and name == _column_name(table, overrides.target):
            raise TabserveError(f"'{name}' is the target, so it cannot be the {key} too.")
    if overrides.shuffle:
        keys["time"] = None
    if overrides.where:
        keys["where"] = overrides.where
    return keys


def target_changes(spec: Spec, table: RawTable, overrides: Overrides) -> Keys:
    column = table.require("target column", spec.target.column)
    marks = [*spec.target.missing, *added_marks(spec.target.missing, column, table, overrides)]
    keys: Keys = {"missing": marks or None}
    stated = _stated_target(table, overrides)
    task = overrides.task
    if spec.target.task and stated.keys() & {"family", "exposure", "offset"}:
        task = task or "regression"
    is_new_family = overrides.family is not None and overrides.family != spec.target.family
    exposures = [] if spec.exposure and not overrides.exposure else _exposures(table, spec.fields, overrides)
    known: Keys = {"missing": tuple(marks), "blank": spec.target.blank}
    asked = TargetSpec(column=column.name).model_copy(update=known | stated | {"task": task or "regression"})
    is_known_family = overrides.family in (None, *REGRESSION_FAMILIES)
    if task and task != spec.target.task and is_known_family:
        inferred = infer_target(asked, column, exposures)
        keys |= dict.fromkeys(_KEYS_OF_A_TASK)
        keys |= inferred.model_dump(include=set(_KEYS_OF_A_TASK), exclude_defaults=True)
    if is_new_family and task in (None, "regression"):
        keys["power"] = None
        if exposures and overrides.family in CLAIM_FAMILIES:
            keys |= infer_target(asked, column, exposures).model_dump(include=set(_KEYS_OF_EXPOSURE))
    if overrides.exposure and spec.field_named(overrides.exposure) != spec.exposure:
        refuse_a_rate(column.without(marks), exposures[0])
        keys["exposure_unit"] = exposure_unit(exposures[0], is_guessed=False)
    elif overrides.exposure:
        keys["exposure_unit"] = spec.target.exposure_unit
    if spec.exposure and _column_name(table, spec.column_of(spec.exposure)) in _typed_or_left_out(table, overrides):
        keys |= dict.fromkeys(_KEYS_OF_EXPOSURE)
    return keys | stated


def new_categories(spec: Spec, table: RawTable) -> dict[str, Keys]:
    """What each field needs to take the categories that a later table brings. `labels` or `open` settle the list."""
    changes = {}
    for name, field in spec.fields.items():
        column = table.find(spec.column_of(name), name)
        if column is None or field.role != "input" or not field.categories or field.labels or field.open is not None:
            continue
        column = as_specified(column, field)
        unlisted = np.flatnonzero(category_positions(column, field.levels) == len(field.levels))
        if len(unlisted) and field.ordered:
            raise SpecError(
                f"The column '{column.name}' has new categories: {column.cite(unlisted)}. "
                f"Those of '{name}' are ordered, so add these to the spec in their place."
            )
        if len(unlisted):
            newcomers = column.take(unlisted)
            added = kept_levels(newcomers)
            has_rare = len(added) < len(newcomers.spellings)
            changes[name] = {"categories": in_spelt_order([*field.categories, *added]), "open": has_rare or None}
    return changes


def _stated_target(table: RawTable, overrides: Overrides) -> Keys:
    keys = {
        "task": overrides.task,
        "family": overrides.family,
        "adverse": overrides.adverse,
        "threshold": overrides.threshold,
        "exposure": _column_name(table, overrides.exposure),
        "exposure_unit": overrides.exposure_unit,
        "offset": _column_name(table, overrides.offset),
        "cap": overrides.cap,
        "blank": overrides.blank,
    }
    return {key: value for key, value in keys.items() if value is not None} | stated_level(overrides)


def _column_name(table: RawTable, spelling: str | None) -> str | None:
    return table.require("column", spelling).name if spelling else None


def _typed_or_left_out(table: RawTable, overrides: Overrides) -> set[str]:
    """The columns that the user has called something other than the exposure."""
    names = [*overrides.number, *overrides.category, *overrides.ignore, *overrides.protect]
    names += stated_day_counts(table, overrides.date)
    names += filter(None, [overrides.weight, overrides.offset, *overrides.control])
    return {table.require("column", name).name for name in names}


def _inputs_of_type(table: RawTable, fields: dict[str, FieldSpec], *types: str) -> list[Column]:
    inputs = {name: field for name, field in fields.items() if field.role == "input" and field.type in types}
    return [as_specified(table.require("column", field.column or name), field) for name, field in inputs.items()]


def _untyped_numbers(table: RawTable, fields: dict[str, FieldSpec], overrides: Overrides) -> list[Column]:
    taken = _typed_or_left_out(table, overrides)
    return [column for column in _inputs_of_type(table, fields, "number", "integer") if column.name not in taken]


def _exposures(table: RawTable, fields: dict[str, FieldSpec], overrides: Overrides) -> list[Column]:
    """The one that the user named, or else those that are named as one."""
    if overrides.exposure:
        return [table.require("column", overrides.exposure)]
    has_other_inputs = sum(field.role == "input" for field in fields.values()) > 1
    return named_exposure(_untyped_numbers(table, fields, overrides)) if has_other_inputs else []
