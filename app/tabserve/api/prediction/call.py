"""One prediction request on its way through the model."""

from __future__ import annotations

import asyncio
import io
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from tabserve.api.observers.inputs import Given
from tabserve.api.observers.observer import Answered
from tabserve.api.prediction.bodies import decompress, parse_json
from tabserve.api.prediction.served import Served
from tabserve.api.prediction.workload import INLINE_BYTES, Lane, Reservation, Workload, lane_for
from tabserve.api.query import Query
from tabserve.api.scopes import REQUEST_ID, header
from tabserve.api.settings import MEGABYTE, Settings
from tabserve.common.errors import TooLarge
from tabserve.fields.rows import Rows
from tabserve.fields.validation import Cells
from tabserve.model.predictions import Predictions

MAX_CELLS = 10_000_000
_MAX_WARNINGS = 1_000_000  # each is over ten times the size of the value that caused it
_SPARE_CONTAINERS = 10_000
_BLOCK_CELLS = 50_000
_EXPLAINED_BLOCK_ROWS = 100
_FEWEST_BLOCK_ROWS = 20
_PARSED_GROWTH = 8  # how much larger JSON is as Python's objects
_REASONS_LANE_BYTES = 4 * MEGABYTE  # only one lane decodes larger bodies, so only one is expanded at a time


Reply = tuple[bytes, Sequence[tuple[bytes, bytes]]]
"""A body, and its headers."""
AS_JSON = ((b"content-type", b"application/json"),)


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


class Call:
    def __init__(
        self,
        settings: Settings,
        workload: Workload,
        served: Served,
        addressed: Served,
        scope: Scope,
        receive: Receive,
        query: Query,
        raw_body: bytes,
    ) -> None:
        self.settings = settings
        self.served = served
        self.addressed = addressed
        """The version that the request was written for: the live one, where a canary serves it."""
        self.scope = scope
        self.request_id: bytes = scope[REQUEST_ID]
        self.inference_id: str | None = None
        self.query = query
        self.raw_body = raw_body
        self.is_logged = served.observer.is_logging
        self._workload = workload
        self._receive = receive
        self._encoding = header(scope, b"content-encoding")
        self._is_over = False
        self._warnings = 0
        self._answered: list[Answered] = []
        if self._encoding is not None:
            self._expand_if_small()
        self.is_small = self._encoding is None and len(self.raw_body) <= INLINE_BYTES
        """Whether the body can be decoded on the event loop."""

    def _expand_if_small(self) -> None:
        if len(self.raw_body) <= INLINE_BYTES:
            with suppress(TooLarge):
                limit = min(INLINE_BYTES, self.settings.max_body_bytes)
                self.raw_body = decompress(self.raw_body, self._encoding, limit)
                self._encoding = None

    def body(self) -> bytes:
        return decompress(self.raw_body, self._encoding, self.settings.max_body_bytes)

    def parse(self, text: bytes) -> Any:
        return parse_json(text, self.settings.max_rows + _SPARE_CONTAINERS, keep_digits=self.is_logged)

    async def run(self, job: Callable[[], Reply], decoded_rows: int | None = None) -> Reply:
        """Do the job where its size belongs, and have its rows observed only if it succeeds."""

        def answer() -> Reply:
            reply = job()
            self._stop_if_abandoned()
            self.served.observer.observe(
                self._answered, is_trial=not self.query.monitor, inference_id=self.inference_id
            )
            return reply

        lane = self._lane(decoded_rows)
        if lane is None:
            return answer()
        reservation = Reservation(self._workload)
        try:
            if decoded_rows is not None:
                reservation.add_body(_PARSED_GROWTH * len(self.raw_body))
            return await self._while_connected(self._workload.run(lane, answer))
        finally:
            self._is_over = True
            reservation.release()

    async def _while_connected(self, work: Awaitable[Reply]) -> Reply:
        """After the body, all that can be received is that the client has left."""
        leaving = asyncio.ensure_future(self._receive())
        working = asyncio.ensure_future(work)
        try:
            await asyncio.wait([leaving, working], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise ClientDisconnect
            return working.result()
        finally:
            leaving.cancel()
            working.cancel()

    def _lane(self, decoded_rows: int | None) -> Lane | None:
        if decoded_rows is not None:
            return lane_for(self.served.model, decoded_rows, self.query.explain)
        is_modest = self._encoding is None and len(self.raw_body) <= _REASONS_LANE_BYTES
        return "reasons" if self.query.explain and is_modest else "batches"

    def check_size(self, rows: int, columns: int = 0) -> None:
        self._stop_if_abandoned()
        model, settings = self.served.model, self.settings
        if self.query.explain and rows > settings.max_explain_rows:
            raise TooLarge(
                f"At most {settings.max_explain_rows:,} rows can be explained in one request. Send fewer, or use "
                "'tabserve predict --explain'."
            )
        width = max(columns, model.width)
        limit = min(settings.max_rows, MAX_CELLS // width)
        if rows > limit:
            raise TooLarge(
                f"A batch this wide, with its answers, may hold at most {limit:,} rows. Send it in parts, or use "
                "'tabserve predict'."
            )

    def given_in(self, rows: Sequence[Any]) -> Given:
        return self.served.observer.inputs.from_rows(rows) if self.is_logged else {}

    def predict(self, rows: Rows, cells: Mapping[str, Cells], first: int = 0) -> Predictions:
        """`cells` has at least the columns that are `Given`, in which these rows begin at `first`."""
        self._stop_if_abandoned()
        predictions = self.served.model.score(rows, explain=self.query.explain)
        self._warnings += sum(map(len, predictions.rows.warnings.values()))
        if self._warnings > _MAX_WARNINGS:
            raise TooLarge(f"The answer would hold over {_MAX_WARNINGS:,} warnings. Send the batch in parts.")
        given: Given = {}
        if self.is_logged:
            given = self.served.observer.inputs.from_columns(cells, first + rows.accepted())
        self._answered.append(Answered(predictions, [self.request_id], given))
        return predictions

    def predict_in_blocks(self, rows: Rows, cells: Mapping[str, Cells]) -> Iterator[Predictions]:
        """So that neither the objects held nor one hold on the interpreter lock grow with the batch."""
        size = self._block_rows()
        if len(rows) <= size:
            yield self.predict(rows, cells)
            return
        for first in range(0, len(rows), size):
            positions = np.arange(first, min(first + size, len(rows)))
            yield self.predict(rows.take(positions), cells, first)

    def _block_rows(self) -> int:
        rows = max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // self.served.model.width)
        return min(rows, _EXPLAINED_BLOCK_ROWS) if self.query.explain else rows

    def buffer(self) -> AnswerBuffer:
        return AnswerBuffer(self.settings.max_answer_bytes)

    def _stop_if_abandoned(self) -> None:
        if self._is_over:
            raise ClientDisconnect
