"""Counting a version's traffic in the bins of its training table."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection
from functools import cached_property
from itertools import accumulate

import numpy as np

from tabserve.api.observers.counters import Counters, Counts
from tabserve.api.observers.records import Records
from tabserve.api.observers.snapshots import Recorder, record_size
from tabserve.common.arrays import Floats
from tabserve.common.errors import Problem
from tabserve.model.drift import Binner
from tabserve.store.stored import StoredPredictor

_FEW_ROWS = 20  # up to here a plain loop beats sorting each column


class Traffic:
    """The counts lie end to end: each input's bins, the prediction's, the rows refused for each field, and in all."""

    def __init__(self, model: StoredPredictor, counters: Counters) -> None:
        self.model = model
        self.distributions = model.distributions
        # The time of training keeps a model that was deleted and trained afresh apart from its namesake.
        self.labels = (model.name, str(model.version), model.created_at)

        sizes = [len(each.counts) for each in self.distributions.values()]
        *self._starts, self._bins = accumulate(sizes, initial=0)
        ends = [*self._starts[1:], self._bins]
        self.places = dict(zip(self.distributions, map(slice, self._starts, ends), strict=True))
        self.refusal_places = {field.name: place for place, field in enumerate(model.fields, self._bins)}
        self.refused_place = self._bins + len(model.fields)
        self.width = self.refused_place + 1

        self._edges = [each.edges for each in self.distributions.values()]
        self._binner = Binner(self._edges)
        self._records = Records(counters.folder, self.labels, record_size(self.width))

    @cached_property
    def _recorder(self) -> Recorder:
        """Made with the first row, so that a version without traffic takes no room."""
        return Recorder(self._records.open_own())

    def begin(self, rows: int) -> None:
        """Call this before a request's rows are counted. All counting takes one thread at a time."""
        self._recorder.begin(rows)

    def count(self, values: Floats) -> None:
        """`values` is `[rows, distributions]`."""
        cells = self._recorder.totals
        if len(values) > _FEW_ROWS:
            columns = values.T.copy()
            np.asarray(cells)[: self._bins] += self._binner.count(columns)
            return
        for start, edges, column in zip(self._starts, self._edges, values.T.tolist(), strict=True):
            for value in column:
                position = bisect_left(edges, value) if value == value else len(edges) + 1
                cells[start + position] += 1

    def count_refused(self, rows: Collection[Collection[Problem]]) -> None:
        """Each row is given as its problems."""
        cells = self._recorder.totals
        cells[self.refused_place] += len(rows)
        for problems in rows:
            names = {str(problem.loc[-1]) for problem in problems if problem.loc}
            for name in names & self.refusal_places.keys():
                cells[self.refusal_places[name]] += 1

    def records(self) -> list[Counts]:
        """Those of all workers."""
        return self._records.read()
