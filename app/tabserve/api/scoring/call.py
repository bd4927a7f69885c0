"""One prediction request on its way through the model."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from starlette.types import Scope

from tabserve.api.observers.inputs import Given
from tabserve.api.observers.observer import Scored
from tabserve.api.query import Query
from tabserve.api.scoring.bodies import decompress, parse_json
from tabserve.api.scoring.served import Served
from tabserve.api.scoring.workload import INLINE_BYTES, Claim, Lane, Workload, lane_for
from tabserve.api.settings import MEGABYTE, Settings
from tabserve.common.errors import TooLarge
from tabserve.fields.rows import Rows
from tabserve.fields.validation import Cells
from tabserve.model.predictions import Predictions

_MAX_CELLS = 10_000_000
_MAX_WARNINGS = 1_000_000  # each is over ten times the size of the value that caused it
_SPARE_CONTAINERS = 10_000
_BLOCK_CELLS = 50_000
_EXPLAINED_BLOCK_ROWS = 100
_PARSED_GROWTH = 8  # how much larger JSON is as Python's objects
_REASONS_LANE_BYTES = 4 * MEGABYTE  # only one lane decodes larger bodies, so only one is expanded at a time


class Reply(NamedTuple):
    body: bytes
    media_type: bytes = b"application/json"
    headers: tuple[tuple[str, str], ...] = ()


class Abandoned(Exception):
    """Ends the work for a client who has left."""


class AnswerBuffer(io.BytesIO):
    def __init__(self, limit: int) -> None:
        super().__init__()
        self._limit = limit

    def write(self, part: Any) -> int:
        if self.tell() + len(part) > self._limit:
            raise TooLarge(
                f"The answer would be over the limit of {self._limit / MEGABYTE:g} MB. Send the batch in parts, or use "
                "'tabserve predict'."
            )
        return super().write(part)


@dataclass(slots=True)
class Call:
    settings: Settings
    workload: Workload
    claim: Claim
    served: Served
    scope: Scope
    query: Query
    raw_body: bytes
    encoding: bytes | None
    _is_over: bool = False
    _warnings: int = 0
    _scored: list[Scored] = field(default_factory=list)

    def __post_init__(self) -> None:
        """A compressed body that proves to be small is treated as any small body."""
        if self.encoding is not None and len(self.raw_body) <= INLINE_BYTES:
            with suppress(TooLarge):
                limit = min(INLINE_BYTES, self.settings.max_body_bytes)
                self.raw_body = decompress(self.raw_body, self.encoding, limit)
                self.encoding = None

    def header(self, name: bytes) -> bytes | None:
        headers: dict[bytes, bytes] = self.scope["header_map"]
        return headers.get(name)

    @property
    def is_small(self) -> bool:
        """Whether the body can be decoded on the event loop."""
        return len(self.raw_body) <= INLINE_BYTES and self.encoding is None

    def body(self) -> bytes:
        return decompress(self.raw_body, self.encoding, self.settings.max_body_bytes)

    def parse(self, text: bytes) -> Any:
        return parse_json(text, self.settings.max_rows + _SPARE_CONTAINERS)

    async def run(self, job: Callable[[], Reply], decoded_rows: int | None = None) -> Reply:
        """Do the job where its size belongs, and have what it scored observed if it succeeds."""

        def answer() -> Reply:
            reply = job()
            self._stop_if_abandoned()
            self.served.observer.observe(self._scored, monitor=self.query.monitor)
            return reply

        lane = self._lane(decoded_rows)
        try:
            if lane is None:
                return answer()
            if decoded_rows is not None:
                self.claim.add_body(_PARSED_GROWTH * len(self.raw_body))
            return await self.workload.run(lane, answer)
        finally:
            self._is_over = True

    def _lane(self, decoded_rows: int | None) -> Lane | None:
        if decoded_rows is not None:
            return lane_for(self.served.model, decoded_rows, self.query.explain)
        is_modest = self.encoding is None and len(self.raw_body) <= _REASONS_LANE_BYTES
        return "reasons" if self.query.explain and is_modest else "batches"

    def check_size(self, rows: int, columns: int = 0) -> None:
        self._stop_if_abandoned()
        model, settings = self.served.model, self.settings
        if self.query.explain and rows > settings.max_explain_rows:
            raise TooLarge(
                f"At most {settings.max_explain_rows:,} rows can be explained in one request. Send fewer, or use "
                "'tabserve predict --explain'."
            )
        width = max(columns, len(model.inputs), len(model.slots))
        limit = min(settings.max_rows, _MAX_CELLS // width)
        if rows > limit:
            raise TooLarge(
                f"A batch this wide, with its answers, may hold at most {limit:,} rows. Send it in parts, or use "
                "'tabserve predict'."
            )

    @property
    def is_logged(self) -> bool:
        return self.query.monitor and self.served.observer.is_logging

    def given_in(self, rows: Sequence[Any]) -> Given:
        return self.served.observer.inputs.from_rows(rows) if self.is_logged else {}

    def score(self, rows: Rows) -> Predictions:
        self._stop_if_abandoned()
        predictions = self.served.model.score(rows, explain=self.query.explain)
        self._warnings += sum(map(len, predictions.rows.warnings.values()))
        if self._warnings > _MAX_WARNINGS:
            raise TooLarge(f"The answer would hold over {_MAX_WARNINGS:,} warnings. Send the batch in parts.")
        return predictions

    def keep(self, predictions: Predictions, given: Given) -> None:
        """For the observers, who see nothing of a request that is refused after all."""
        self._scored.append(Scored(predictions, [self.scope["request_id"]], given))

    def score_in_blocks(self, rows: Rows, columns: Mapping[str, Cells]) -> Iterator[Predictions]:
        """So that neither the objects held nor one hold on the interpreter lock grow with the batch.

        `columns` has at least the cells that are `Given`.
        """
        inputs = self.served.observer.inputs
        size = self._block_rows()
        for start in range(0, max(len(rows), 1), size):
            end = min(start + size, len(rows))
            block = rows if len(rows) <= size else rows.take(np.arange(start, end))
            predictions = self.score(block)
            self.keep(predictions, inputs.from_columns(columns, slice(start, end)) if self.is_logged else {})
            yield predictions

    def _block_rows(self) -> int:
        if self.query.explain:
            return _EXPLAINED_BLOCK_ROWS
        model = self.served.model
        return max(_EXPLAINED_BLOCK_ROWS, _BLOCK_CELLS // (len(model.inputs) + len(model.slots)))

    def buffer(self) -> AnswerBuffer:
        return AnswerBuffer(self.settings.max_answer_bytes)

    def _stop_if_abandoned(self) -> None:
        if self._is_over:
            raise Abandoned
