"""The one place where answers are observed: by the decision log, by metrics and by drift."""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson

from tabserve.api.observers.decisions import DecisionLog
from tabserve.api.observers.inputs import Given, LoggedInputs
from tabserve.api.observers.metrics import Metrics
from tabserve.api.observers.traffic import Traffic
from tabserve.common.errors import InvalidInput, Problem, TabserveError
from tabserve.model.predictions import Predictions
from tabserve.store.stored import StoredPredictor

_COUNTING = threading.Lock()
_LINE = b'{"time":"%b","request_id":"%b",%b,"inputs":%b,"answer":%b}\n'
_LONGEST_ID = 256  # it is repeated on each row's line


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


def row_bodies(model: StoredPredictor, predictions: Predictions) -> list[bytes]:
    """Each row's answer, as a request for that row alone gets it."""
    identity = model.identity
    return [orjson.dumps(identity | answer) for answer in predictions.answers()]


class Observer:
    def __init__(self, model: StoredPredictor, metrics: Metrics, decisions: DecisionLog | None) -> None:
        self.traffic = Traffic(model, metrics.counters)
        self.inputs = LoggedInputs(model)
        self.is_logging = decisions is not None
        self._model = model
        self._marks = {trial: orjson.dumps(model.identity | {"trial": trial})[1:-1] for trial in (False, True)}
        self._decisions = decisions
        self._counters = metrics.counters
        self._rows = metrics.counters.cells(("predictions", model.name, str(model.version)))

    def observe(self, blocks: Sequence[Answered], *, is_trial: bool, inference_id: str | None = None) -> None:
        """Call this once nothing else can refuse the request. It raises `Unrecorded` before it counts anything."""
        if self._decisions:
            now = datetime.now(UTC)
            marks = self._marks[is_trial]
            if inference_id is not None:
                marks += b',"inference_id":' + orjson.dumps(inference_id[:_LONGEST_ID])
            self._decisions.append(now.date(), lambda: self._lines(now, marks, blocks))
        if not is_trial:
            rows = sum(len(block.predictions) + len(block.predictions.refused) for block in blocks)
            with _COUNTING:
                self.traffic.begin(rows)
        for block in blocks:
            with _COUNTING:
                self._count(block.predictions, is_trial)

    def observe_refusal(self, refusal: TabserveError) -> None:
        """Of a refused batch only the bad rows count. A request that cannot be read at all counts as one."""
        by_row: dict[int, list[Problem]] = defaultdict(list)
        for problem in refusal.problems if isinstance(refusal, InvalidInput) else ():
            if problem.loc:
                row = problem.loc[0]
                by_row[row if isinstance(row, int) else 0].append(problem)
        rows = list(by_row.values()) or [[]]
        with _COUNTING:
            self.traffic.begin(len(rows))
            self.traffic.count_refused(rows)

    def _count(self, predictions: Predictions, is_trial: bool) -> None:
        rows = predictions.rows
        self._rows[0] += len(rows.values)
        if rows.warnings:
            self._count_warnings(predictions)
        if is_trial:
            return
        self.traffic.count(self._model.monitored(predictions))
        if refusals := self._model.refusals(predictions):
            self.traffic.count_refused(refusals)

    def _count_warnings(self, predictions: Predictions) -> None:
        given: Counter[tuple[str, str]] = Counter()
        for notices in predictions.rows.warnings.values():
            for notice in notices:
                given[notice["field"] or "", notice["code"]] += 1
        for (field, code), count in given.items():
            self._counters.cells(("warnings", self._model.name, field, code))[0] += count

    def _lines(self, now: datetime, marks: bytes, blocks: Sequence[Answered]) -> Iterator[bytes]:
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
                lines.append(_LINE % (time, request_id, marks, row, answer))
            yield b"".join(lines)
