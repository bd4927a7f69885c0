"""The warnings that no single cell can give: they take a row's fields together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats, Tensors
from tabserve.fields.rows import Notice, Rows
from tabserve.model.dates import Distances, duration
from tabserve.model.definition import Definition
from tabserve.model.unusual import UnusualRows

_SLACK = 0.1  # of a distance's range: the oldest customer grows older, and that is only time passing


class RowWarnings:
    def __init__(self, definition: Definition, tensors: Tensors) -> None:
        self._inputs = definition.inputs
        self._distances = Distances(self._inputs)
        self._ranges = definition.distance_ranges
        self._unusual = None if definition.usual is None else UnusualRows(self._inputs, definition.usual, tensors)

    def added_to(self, rows: Rows) -> Rows:
        """The same rows, with these warnings after their own."""
        found = list(self._distances_out_of_range(rows.values)) if self._ranges else []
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

    def _distances_out_of_range(self, values: Floats) -> Iterator[tuple[int, Notice]]:
        measured = self._distances.measure(values)
        for position in self._distances.dates:
            field = self._inputs[position]
            least, most = self._ranges[field.name]
            slack = _SLACK * (most - least)
            # A date that always came before the event, or always after, has no slack on the other side of it.
            low = max(least - slack, 0) if least >= 0 else least - slack
            high = min(most + slack, 0) if most <= 0 else most + slack
            days = measured[:, position]
            seen = f"{duration(least)} to {duration(most)} '{field.measured_from}'"
            message = f"'{field.name}' is outside the training range, {seen}."
            for row in np.flatnonzero((days < low) | (days > high)).tolist():
                yield row, {"field": field.name, "code": "out_of_range", "message": message}
