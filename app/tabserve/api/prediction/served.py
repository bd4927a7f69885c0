"""A version of a model, ready for requests."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Any

from tabserve.api.observers.observer import Answered, Observer, row_bodies
from tabserve.fields.rows import Rows
from tabserve.store.stored import StoredPredictor

_MOST_ROWS = 64


@dataclass(slots=True)
class _Gathering:
    loop: asyncio.AbstractEventLoop
    waiters: list[asyncio.Future[None]] = field(default_factory=list)
    checked: list[Rows] = field(default_factory=list)
    sent: list[Any] = field(default_factory=list)
    request_ids: list[bytes] = field(default_factory=list)
    bodies: list[bytes] = field(default_factory=list)
    failure: Exception | None = None


class Served:
    def __init__(self, model: StoredPredictor, observer: Observer) -> None:
        self.model = model
        self.observer = observer
        self._gathering: _Gathering | None = None

    async def answer_row(self, row: object, request_id: bytes) -> bytes:
        """Single rows that arrive together share one pass through the model.

        Nobody waits for company: the pass begins with the first turn of the event loop that brings no further row.
        """
        checked = self.model.check.row(row)
        loop = asyncio.get_running_loop()
        gathering = self._gathering
        if gathering is None or gathering.loop is not loop or len(gathering.checked) == _MOST_ROWS:
            gathering = self._gathering = _Gathering(loop)
            loop.call_soon(self._close_once_still, gathering, 1)
        position = len(gathering.checked)
        gathering.checked.append(checked)
        gathering.sent.append(row)
        gathering.request_ids.append(request_id)
        gathering.waiters.append(waiter := loop.create_future())
        await waiter
        if gathering.failure:
            raise gathering.failure
        if not gathering.bodies:  # the first to resume answers for all
            try:
                gathering.bodies = self._answer_all(gathering)
            except Exception as error:
                gathering.failure = error
                raise
        return gathering.bodies[position]

    def _close_once_still(self, gathering: _Gathering, rows_before: int) -> None:
        rows = len(gathering.checked)
        if rows_before < rows < _MOST_ROWS:
            gathering.loop.call_soon(self._close_once_still, gathering, rows)
            return
        if gathering is self._gathering:
            self._gathering = None
        for waiter in gathering.waiters:
            if not waiter.cancelled():
                waiter.set_result(None)

    def _answer_all(self, gathering: _Gathering) -> list[bytes]:
        observer = self.observer
        predictions = self.model.score(Rows.joined(gathering.checked))
        bodies = row_bodies(self.model, predictions)
        given = observer.inputs.from_rows(gathering.sent) if observer.is_logging else {}
        observer.observe([Answered(predictions, gathering.request_ids, given, bodies)], is_trial=False)
        return bodies
