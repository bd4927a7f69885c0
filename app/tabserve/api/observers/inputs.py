"""A row's inputs as the decision log holds them.

However a row came, it is logged as a JSON request that gets the same answer. Each field keeps one JSON type on every
line, or is null, since readers of such files give a column one type.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from tabserve.common.arrays import Indices
from tabserve.common.figures import plain
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.fields.validation import Cells
from tabserve.store.stored import StoredPredictor

Given = Mapping[str, Cells]
"""By field name, the cells that checking does not keep: categories, and fields that the model does not read."""

_LARGEST_INTEGER = 2**63


class LoggedInputs:
    def __init__(self, model: StoredPredictor) -> None:
        self._names = [field.name for field in model.inputs]
        self._converted = [field for field in model.inputs if field.type not in ("number", "category", "text")]
        self._exposures = [field.name for field in model.fields if field.role == "exposure"]
        self._as_given = [field for field in model.fields if _is_kept_as_text(field)]
        self._own_names = {field.name for field in model.fields}

    def from_rows(self, rows: Sequence[Any]) -> Given:
        """From JSON objects that have been checked."""
        given = {}
        for field in self._as_given:
            name = field.name
            alias = name if field.column in self._own_names else field.column
            given[name] = [row[name] if name in row else row.get(alias) for row in rows]
        return given

    def from_columns(self, columns: Mapping[str, Cells], positions: Indices) -> Given:
        rows = positions.tolist()
        given = {}
        for field in self._as_given:
            if (cells := columns.get(field.name)) is not None:
                given[field.name] = [cells[row] for row in rows]
        return given

    def encode(self, rows: Rows, given: Given) -> list[bytes]:
        """A JSON object for each row. A gap is NaN here, which orjson writes as null."""
        names = self._names
        values = rows.values.tolist()
        objects = [dict(zip(names, row, strict=True)) for row in values]
        for field in self._converted:
            for entry in objects:
                entry[field.name] = _typed(field, entry[field.name])
        if rows.exposure is not None:
            _fill(objects, self._exposures[0], rows.exposure.tolist())
        for field in self._as_given:
            cells = given.get(field.name, [None] * len(objects))
            _fill(objects, field.name, [_text(cell) for cell in cells])
        return list(map(orjson.dumps, objects))


def _is_kept_as_text(field: Field) -> bool:
    return field.is_ignored or field.role == "protected" or field.type in ("category", "text")


def _fill(objects: list[dict[str, object]], name: str, cells: Sequence[object]) -> None:
    for entry, cell in zip(objects, cells, strict=True):
        entry[name] = cell


def _typed(field: Field, value: Any) -> object:
    if field.type == "integer" and abs(value) < _LARGEST_INTEGER:
        return int(value)
    return value if field.type == "integer" else field.show(value)


def _text(cell: object) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float | np.floating):
        number = float(str(cell))  # 0.1 in single precision means 0.1
        return str(plain(number)) if np.isfinite(number) else None
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False)  # orjson refuses very large integers
    return str(cell)
