"""Applying a spec to a table: the fields that will be served, and their inner values."""

from __future__ import annotations

from collections import Counter

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families import family_of
from tabserve.fields.field import Field
from tabserve_training.data.columns import Column, RawTable
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.fields import beyond_limits, read_field, unread_field
from tabserve_training.data.groups import groups_by_content, groups_by_id
from tabserve_training.data.target import read_target
from tabserve_training.spec.spec import Spec, SpecError


def build_dataset(spec: Spec, table: RawTable) -> Dataset:
    target_column = table.require("target column", spec.target.column)
    target, y, notes = read_target(spec.target, target_column)
    kept = np.flatnonzero(~np.isnan(y))
    if len(kept) < len(y):
        notes.append(f"{len(y) - len(kept):,} of {len(y):,} rows have no usable target and are left out.")

    fields: list[Field] = []
    inputs: list[Floats] = []
    protected: dict[str, Floats] = {}
    for name, column in _columns(spec, table, target_column).items():
        if column is None:
            fields.append(unread_field(name, spec.fields[name]))
            continue
        if len(kept) < len(y):
            column = column.take(kept)
        field, values = read_field(name, spec.fields[name], column)
        fields.append(field)
        if field.role == "protected":
            protected[name] = values
        else:
            inputs.append(values)
            notes += beyond_limits(column, values, field.min, field.max)

    monotone = [field.name for field in fields if field.monotone]
    if monotone and not family_of(target).has_direction:
        raise SpecError(f"'{monotone[0]}' cannot be monotone: a target of several classes has no direction.")
    matrix = np.column_stack(inputs)
    groups = _groups(spec, table, kept, matrix, notes)
    return Dataset(fields, target, matrix, y[kept], protected, notes, groups)


def _columns(spec: Spec, table: RawTable, target: Column) -> dict[str, Column | None]:
    """Each field's column; None for one that is ignored, or protected and absent."""
    columns: dict[str, Column | None] = {}
    owners = {target.position: "the target"}
    for name, field in spec.fields.items():
        spellings = (spec.column_of(name), name)
        if field.role == "ignored":
            column = None
        elif field.role == "protected":
            column = table.find(*spellings)
        else:
            column = table.require("column", *spellings)
        if column is not None:
            if column.position in owners:
                raise SpecError(f"The column '{column.name}' would be both '{name}' and {owners[column.position]}.")
            owners[column.position] = f"'{name}'"
        columns[name] = column
    return columns


def _groups(spec: Spec, table: RawTable, kept: Indices, values: Floats, notes: list[str]) -> Indices | None:
    if spec.table.group:
        column = table.find(spec.table.group)
        if column is None:
            raise SpecError(f"The table has no column '{spec.table.group}' to group its rows by.")
        groups: Indices | None = groups_by_id(column.take(kept))
        shared = f"'{column.name}'"
    else:
        groups = groups_by_content(values)
        shared = "inputs"
    if groups is not None:
        notes.append(f"Rows with the same {shared} are held out together, so that they cannot flatter the scores.")
    return groups


def describe_dataset(dataset: Dataset) -> list[str]:
    types = Counter(field.type for field in dataset.inputs)
    counts = ", ".join(f"{count} {kind}" for kind, count in types.items())
    lines = [
        f"{dataset.rows:,} rows. Predicting '{dataset.target.column}' ({dataset.family.describe()}).",
        f"Inputs: {counts}.",
    ]
    for field in dataset.fields:
        if field.role == "ignored":
            cause = f": {field.description}" if field.description else ""
            lines.append(f"Ignored '{field.column}'{cause}.")
        elif field.role == "protected":
            lines.append(f"Protected '{field.column}': never used to predict.")
        elif field.open:
            lines.append(f"'{field.column}' keeps {len(field.categories)} categories; rare and unseen ones are pooled.")
    return lines + dataset.notes
