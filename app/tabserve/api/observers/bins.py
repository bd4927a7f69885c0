"""Counting a version's traffic in the bins of its training table, and reading drift from the counts."""

from __future__ import annotations

from bisect import bisect_left
from itertools import accumulate
from typing import Any

import numpy as np

from tabserve.api.observers.counters import Counters, Counts, Key
from tabserve.common.arrays import Floats
from tabserve.model.drift import Binner, compare
from tabserve.store.stored import StoredModel

PREDICTION = "(prediction)"  # no field can have this name
_FEW_ROWS = 20  # up to here a plain loop beats sorting each column


class Bins:
    """The bins of each input and then of the prediction, end to end."""

    def __init__(self, model: StoredModel, counters: Counters) -> None:
        manifest = model.manifest
        self.model = model
        names = [field.name for field in model.inputs]
        self.distributions = dict(zip(names, manifest.input_distributions, strict=True))
        self.distributions[PREDICTION] = manifest.prediction_distribution
        # The time of training keeps a model that was deleted and trained afresh apart from its namesake.
        self.labels = (model.name, str(model.version), manifest.training.trained_at)

        sizes = [len(each.counts) for each in self.distributions.values()]
        *self._starts, size = accumulate(sizes, initial=0)
        self._edges = [each.edges for each in self.distributions.values()]
        self._binner = Binner(self._edges)
        self._counters = counters
        self._key = ("bins", *self.labels, str(size))
        self._cells = counters.cells(self._key, size)

    def count(self, values: Floats, monitored: Floats) -> None:
        """`values` is `[rows, inputs]` and `monitored` `[rows]`. One thread at a time."""
        if len(values) > _FEW_ROWS:
            columns = np.concatenate([values.T, monitored[None]])
            counts = np.asarray(self._cells)
            counts += self._binner.count(columns)
            return
        cells = self._cells
        lists = [*values.T.tolist(), monitored.tolist()]
        for start, edges, column in zip(self._starts, self._edges, lists, strict=True):
            for value in column:
                position = bisect_left(edges, value) if value == value else len(edges) + 1
                cells[start + position] += 1

    def by_field(self, totals: dict[Key, Counts]) -> dict[str, list[int]]:
        """Each field's counts, given the totals of all workers."""
        counts = totals.get(self._key, np.asarray(self._cells))
        parts = np.split(counts, self._starts[1:])
        return {name: part.tolist() for name, part in zip(self.distributions, parts, strict=True)}

    def drift(self) -> dict[str, Any]:
        counts = self.by_field(self._counters.totals())
        entries = []
        for name, training in self.distributions.items():
            entries.append({"field": name} | compare(training, counts[name]))
        *fields, prediction = entries
        has_drifted = any(entry["status"] == "drift" for entry in fields)
        return self.model.identity | {
            "rows": sum(counts[PREDICTION]),
            "status": "drift" if has_drifted else prediction["status"],
            "fields": fields,
            "prediction": prediction,
        }
