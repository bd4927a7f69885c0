"""The one place where answers are observed: by the decision log, by metrics and by drift."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson

from tabserve.api.observers.bins import Bins
from tabserve.api.observers.decisions import DecisionLog
from tabserve.api.observers.inputs import Given, LoggedInputs
from tabserve.api.observers.metrics import Metrics
from tabserve.model.predictions import Predictions
from tabserve.store.stored import StoredModel

_COUNTING = threading.Lock()
_LINE = b'{"time":"%b","request_id":"%b",%b,"inputs":%b,"answer":%b}\n'


@dataclass(slots=True)
class Answered:
    """Some rows of an answer that is ready to be sent."""

    predictions: Predictions
    request_ids: Sequence[bytes]
    """One for each row, or one for all."""
    given: Given
    """Empty unless the rows are to be logged."""
    bodies: Sequence[bytes] = ()
    """The rows' `row_bodies`, if they are at hand."""


def row_bodies(model: StoredModel, predictions: Predictions) -> list[bytes]:
    """Each row's answer, as a request for that row alone gets it."""
    identity = model.identity
    return [orjson.dumps(identity | answer) for answer in predictions.answers()]


class Observer:
    def __init__(self, model: StoredModel, metrics: Metrics, decisions: DecisionLog | None) -> None:
        self.bins = Bins(model, metrics.counters)
        self.inputs = LoggedInputs(model)
        self.is_logging = decisions is not None
        self._model = model
        self._identity = orjson.dumps(model.identity)[1:-1]
        self._decisions = decisions
        self._counters = metrics.counters
        self._rows = metrics.counters.cells(("predictions", model.name, str(model.version)))

    def observe(self, blocks: Sequence[Answered], *, monitor: bool) -> None:
        """Call this once nothing else can refuse the request. It raises `Unrecorded` before it counts anything."""
        if monitor and self._decisions:
            now = datetime.now(UTC)
            self._decisions.append(now.date(), self._lines(now, blocks))
        for block in blocks:
            with _COUNTING:
                self._count(block.predictions, monitor)

    def _count(self, predictions: Predictions, monitor: bool) -> None:
        rows = predictions.rows
        self._rows[0] += len(rows.values)
        if rows.warnings:
            self._count_warnings(predictions)
        if monitor:
            model = self._model
            self.bins.count(model.monitored_inputs(rows.values), model.family.monitored(predictions.columns))

    def _count_warnings(self, predictions: Predictions) -> None:
        given: Counter[tuple[str, str]] = Counter()
        for notices in predictions.rows.warnings.values():
            for notice in notices:
                given[notice["field"] or "", notice["code"]] += 1
        for (field, code), count in given.items():
            self._counters.cells(("warnings", self._model.name, field, code))[0] += count

    def _lines(self, now: datetime, blocks: Sequence[Answered]) -> Iterator[bytes]:
        """A block's lines at a time."""
        time = now.isoformat(timespec="microseconds").replace("+00:00", "Z").encode()
        for block in blocks:
            inputs = self.inputs.encode(block.predictions.rows, block.given)
            bodies = block.bodies or row_bodies(self._model, block.predictions)
            request_ids = list(block.request_ids)
            if len(request_ids) == 1:
                request_ids *= len(inputs)
            lines = []
            for request_id, row, answer in zip(request_ids, inputs, bodies, strict=True):
                lines.append(_LINE % (time, request_id, self._identity, row, answer))
            yield b"".join(lines)
