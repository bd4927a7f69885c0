"""The warnings that no single cell can give: they take a row's fields together."""

from __future__ import annotations

from dataclasses import replace

from tabserve.common.arrays import Tensors
from tabserve.fields.rows import Notice, Rows
from tabserve.model.definition import Definition
from tabserve.model.unusual import UnusualRows


class RowWarnings:
    def __init__(self, definition: Definition, tensors: Tensors) -> None:
        usual = definition.usual
        self._unusual = None if usual is None else UnusualRows(definition.inputs, usual, tensors)

    def added_to(self, rows: Rows, from_features: list[tuple[int, Notice]]) -> Rows:
        """The same rows, with these warnings after their own."""
        found = list(from_features)
        if self._unusual is not None and len(rows):
            for row, notice in self._unusual(rows.values).items():
                if not any(given["code"] == "out_of_range" for given in rows.warnings.get(row, ())):
                    found.append((row, notice))
        if not found:
            return rows
        warnings = dict(rows.warnings)
        for row, notice in found:
            warnings[row] = [*warnings.get(row, ()), notice]
        return replace(rows, warnings=warnings)
