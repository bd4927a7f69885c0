"""The column that tells which rows belong together."""

from __future__ import annotations

from tabserve_training.data.columns import RawTable
from tabserve_training.data.kinds import named_like_an_id
from tabserve_training.data.target.reading import MIN_ROWS
from tabserve_training.spec.fields import FieldSpec


def infer_group(table: RawTable, fields: dict[str, FieldSpec]) -> str | None:
    """An id that repeats, such as a customer's over several years."""
    for name, field in fields.items():
        column = table.require("column", field.column or name)
        if field.role != "id" and not (field.role == "ignored" and named_like_an_id(column)):
            continue
        sizes = column.cells.given.filter(~column.cells.blanks).unique_counts().to_numpy()
        repeats = MIN_ROWS <= len(sizes) < 0.9 * sizes.sum()
        if repeats and sizes.max() < table.rows / 5:
            return column.name
    return None
