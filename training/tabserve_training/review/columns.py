"""Any column of the table as parts of its rows, whether or not the model reads it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import TabserveError
from tabserve.common.summary_table import BIN_ROWS
from tabserve.fields.field import Field, FieldType
from tabserve_training.data.columns import RawTable
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.fields import read_field
from tabserve_training.data.summaries import label
from tabserve_training.evaluation.audit import large_cohorts
from tabserve_training.inference.fields import infer_fields
from tabserve_training.spec.fields import FieldSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.spec import Spec

Parts = dict[str, Indices]

OTHERS = "(all others)"
_MOST_LEVELS = 30


def inferred_field(table: RawTable, spec: Spec, name: str, kind: FieldType | None = None) -> FieldSpec:
    """What a first training would make of an ignored column, if it were not asked to ignore it."""
    column, target = table.require("column", spec.column_of(name), name), table.require("column", spec.target.column)
    stated = {each: [column.name] * (kind == each) for each in ("number", "category", "date", "text")}
    overrides = replace(Overrides(target=target.name), **stated)  # type: ignore[arg-type]
    (field,) = infer_fields(replace(table, columns=[column, target]), overrides)[0].values()
    return field


class Columns:
    def __init__(self, table: RawTable, table_rows: Indices) -> None:
        """`table_rows` are those of the table that a dataset has."""
        self._table, self._table_rows = table, table_rows
        self._ignored: dict[str, tuple[Field, Floats] | None] = {}

    def parts(self, spec: Spec, dataset: Dataset, name: str, rows: Indices, ranges: int) -> Parts:
        """Positions among `rows`. An id or a text has none, and no part is so small that it could show a person."""
        found = self._read(spec, dataset, name)
        if found is None or found[0].type == "text":
            return {}
        field, values = found[0], found[1][rows]
        if len(field.categories) > _MOST_LEVELS:
            return _commonest(field, values, _MOST_LEVELS)
        return large_cohorts(field, values, ranges)

    def _read(self, spec: Spec, dataset: Dataset, name: str) -> tuple[Field, Floats] | None:
        known = {field.name: column for field, column in zip(dataset.inputs, dataset.values.T, strict=True)}
        known |= dataset.protected | dataset.controls
        if spec.exposure and dataset.exposure is not None:
            known[spec.exposure] = dataset.exposure
        if name in known:
            return next(field for field in dataset.fields if field.name == name), known[name]
        if spec.fields[name].role == "ignored" and name not in self._ignored:
            found = None
            with suppress(TabserveError):  # nothing can be made of it
                inferred = inferred_field(self._table, spec, name)
                field, values = read_field(name, inferred, self._table.require("column", spec.column_of(name), name))
                found = field, values[self._table_rows]
            self._ignored[name] = found
        return self._ignored.get(name)


def _commonest(field: Field, values: Floats, most: int) -> Parts:
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    named = [levels[place] for place in np.argsort(-counts, kind="stable")[:most] if counts[place] >= BIN_ROWS]
    parts = {label(field, level): np.flatnonzero(values == level) for level in named}
    others = np.flatnonzero(~np.isin(values, named))
    return parts | ({OTHERS: others} if len(others) >= BIN_ROWS else {})
