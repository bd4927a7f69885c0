"""The table's columns that the command line names, and what it states of each."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from tabserve.common.figures import plain
from tabserve.common.names import category_key
from tabserve.fields.field import FieldType
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.kinds import CONSTANT, WEIGHT, classify
from tabserve_training.data.unclear_dates import stated_day_counts
from tabserve_training.spec.fields import Mark
from tabserve_training.spec.overrides import Overrides


def named_columns(table: RawTable, names: Sequence[str]) -> set[str]:
    return {table.require("column", name).name for name in names}


def directed_columns(table: RawTable, overrides: Overrides) -> set[str]:
    """A direction may also be a formula's, which has no column."""
    return {column.name for column in map(table.find, [*overrides.increasing, *overrides.decreasing]) if column}


def control_columns(table: RawTable, overrides: Overrides) -> set[str]:
    controls = named_columns(table, overrides.control)
    if both := controls & named_columns(table, [*overrides.ignore, *overrides.protect]):
        raise TableError(f"'{min(both)}' is ignored or protected, so it cannot be fitted as a control.")
    return controls


def id_column(table: RawTable, overrides: Overrides) -> str | None:
    if not overrides.id:
        return None
    name = table.require("id column", overrides.id).name
    single = [overrides.target, overrides.exposure, overrides.offset, overrides.weight, overrides.count, overrides.time]
    used = named_columns(table, [*filter(None, single), *overrides.protect, *overrides.control])
    if name in used | stated_types(table, overrides).keys():
        raise TableError(f"'{name}' is the id, which names a case and can have no other use.")
    return name


def stated_types(table: RawTable, overrides: Overrides) -> dict[str, FieldType]:
    stated: dict[FieldType, Sequence[str]] = {
        "category": overrides.category,
        "number": overrides.number,
        "date": list(stated_day_counts(table, overrides.date)),
        "text": overrides.text,
    }
    types: dict[str, FieldType] = {}
    for kind, names in stated.items():
        for name in named_columns(table, names):
            if name in types:
                raise TableError(f"'{name}' cannot be both a {types[name]} and a {kind}.")
            types[name] = kind
    return types


def factor_types(table: RawTable, overrides: Overrides) -> dict[str, FieldType]:
    """An exposure, an offset or a control is a number, even if it is the same in every row or is named as a weight."""
    types: dict[str, FieldType] = {}
    for name in filter(None, [overrides.exposure, overrides.offset, *overrides.control]):
        column = table.require("column", name)
        if not len(column.strays(column.numbers)) and classify(column).ignored_because in (CONSTANT, WEIGHT):
            types[column.name] = "number"
    return types


def added_marks(known: Sequence[Mark], column: Column, table: RawTable, overrides: Overrides) -> list[Mark]:
    """The values of `--missing` that are named for this column or occur in it, and are not yet known."""
    keys = {category_key(str(mark)) for mark in known}
    marks = []
    for stated in overrides.missing:
        name, _, value = stated.rpartition("=")
        owner = table.find(name) if name else None
        if owner is None:
            value = stated
        concerns_it = owner.position == column.position if owner else column.without([value]) is not column
        if concerns_it and category_key(value) not in keys:
            keys.add(category_key(value))
            marks.append(_as_mark(value))
    return marks


def stated_codes(column: Column, table: RawTable, overrides: Overrides) -> list[int | float]:
    codes = []
    for stated in overrides.special:
        name, _, value = stated.rpartition("=")
        code = _as_mark(value.strip())
        if not name or isinstance(code, str):
            raise TableError(f"--special takes a column and a number, such as --special score=-9, not '{stated}'.")
        if table.require("column", name).position == column.position:
            codes.append(code)
    return codes


def _as_mark(value: str) -> Mark:
    """A number, where it is the very same when written back."""
    with suppress(ValueError):
        if str(number := plain(float(value))) == value and np.isfinite(number):
            return number
    return value
