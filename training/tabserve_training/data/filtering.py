"""Conditions over a table's own columns, before it is known what they mean to a model."""

from __future__ import annotations

import ast
from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.names import snake_case
from tabserve.fields.field import Field, Level
from tabserve.formulas import Formula, FormulaError
from tabserve.formulas.source import Source
from tabserve.tables.options import TableError
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.fields import category_positions, read_field
from tabserve_training.data.kinds import classify
from tabserve_training.spec.fields import FieldSpec


def filtered(table: RawTable, where: str | None) -> RawTable:
    return rows_where(table, where)[0]


def rows_where(table: RawTable, where: str | None) -> tuple[RawTable, Indices]:
    """The rows for which the condition holds, and their positions. They keep their lines."""
    if not where:
        return table, np.arange(table.rows)
    holds = condition(table, where, "where")
    kept = np.flatnonzero(holds == 1)
    if not len(kept):
        raise TableError(f"No row of '{table.name}' has {where}.")
    note = f"Using the {len(kept):,} of {table.rows:,} rows of '{table.name}' where {where}."
    if unknown := np.count_nonzero(np.isnan(holds)):
        note += f" In {unknown:,} of the others a gap leaves that open; missing(COLUMN) asks for those."
    return replace(table.take(kept), notes=[*table.notes, note]), kept


def condition(table: RawTable, text: str, key: str) -> Floats:
    """1, 0 or NaN for each row. `key` says where the user wrote it."""
    fields = {
        column.name: Field(name=snake_case(column.name), column=column.name, type="number") for column in table.columns
    }
    read, values = [], {}
    try:
        for name in names_read(text):
            if column := table.find(name):
                field, values[name] = _as_field(name, column)
                read.append(field)
                fields.pop(column.name, None)
        formula = Formula.parse(text, [*fields.values(), *read])
    except FormulaError as error:
        raise TableError(f"The formula of {key} is invalid. {error}") from None
    if formula.type != "flag":
        raise TableError(f"The formula of {key} must be true or false, but {text} is a {formula.type}.")
    return formula(values, table.rows)


def names_read(text: str) -> set[str]:
    source = Source(text)
    nodes = list(ast.walk(source.parse()))
    functions = {node.func for node in nodes if isinstance(node, ast.Call)}
    names = {source.spelling(node).strip("`") for node in nodes if isinstance(node, ast.Name) and node not in functions}
    return names - {"true", "false"}


def _as_field(name: str, column: Column) -> tuple[Field, Floats]:
    kind = classify(column).type
    if kind != "category":
        return read_field(name, FieldSpec(column=column.name, type=kind, role="control"), column)
    levels = [Level(code=level, label=level) for level in column.levels]
    return Field(name=name, column=column.name, type=kind, categories=tuple(levels)), category_positions(column, levels)
