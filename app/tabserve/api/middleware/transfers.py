"""Limits on large bodies and answers: their size, their pace, and the memory that they hold meanwhile."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from time import monotonic
from typing import TypeVar

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabserve.api.errors import TooSlow, body_too_large
from tabserve.api.prediction.workload import Reservation, Workload
from tabserve.api.scopes import header
from tabserve.api.settings import MEGABYTE, Settings

_SMALL_BYTES = 64 * 1024  # a server buffers this much for any connection
_PIECE_BYTES = 256 * 1024
_BRISK_BYTES, _BRISK_SECONDS = MEGABYTE, 2  # a transfer below this rate is slow

Result = TypeVar("Result")


class LimitTransfers:
    def __init__(self, app: ASGIApp, settings: Settings, workload: Workload) -> None:
        self._app = app
        self._workload = workload
        self._max_body_bytes = settings.max_body_bytes
        self._small_body_bytes = min(_SMALL_BYTES, settings.max_body_bytes)
        self._slow: set[_Transfer] = set()

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http" or scope["method"] != "POST":
            return self._app(scope, receive, send)

        def send_within_limits(message: Message) -> Awaitable[None]:
            if len(message.get("body", b"")) <= _SMALL_BYTES:
                return send(message)
            return self._send_large(message, send)

        length = header(scope, b"content-length")
        if length and int(length) <= self._small_body_bytes:
            return self._app(scope, receive, send_within_limits)
        return self._call_with_large_body(scope, receive, send_within_limits, int(length or 0))

    async def _call_with_large_body(self, scope: Scope, receive: Receive, send: Send, stated: int) -> None:
        """Only what has arrived is reserved, so a stated length keeps nobody else out."""
        transfer = _Transfer(self._workload, self._slow)
        reservation = transfer.reservation
        has_arrived = False

        async def receive_within_limits() -> Message:
            nonlocal has_arrived
            if has_arrived:
                return await receive()
            if stated > self._max_body_bytes:
                raise body_too_large(self._max_body_bytes)
            if not reservation.size:
                reservation.require_room(stated)
            message = await transfer.wait_for(receive())
            size = len(message.get("body", b""))
            if reservation.size + size > self._max_body_bytes:
                raise body_too_large(self._max_body_bytes)
            reservation.add_body(size)
            transfer.advance(size)
            has_arrived = not message.get("more_body")
            if has_arrived:
                self._slow.discard(transfer)
            return message

        def release_and_send(message: Message) -> Awaitable[None]:
            transfer.end()
            return send(message)

        try:
            await self._app(scope, receive_within_limits, release_and_send)
        finally:
            transfer.end()

    async def _send_large(self, message: Message, send: Send) -> None:
        """In pieces, each of which waits until the client has read the last."""
        body = message["body"]
        transfer = _Transfer(self._workload, self._slow)
        transfer.reservation.add_answer(len(body))
        try:
            for start in range(0, len(body), _PIECE_BYTES):
                end = start + _PIECE_BYTES
                has_more = end < len(body) or message.get("more_body", False)
                piece = {"type": "http.response.body", "body": body[start:end], "more_body": has_more}
                await transfer.wait_for(send(piece))
                transfer.advance(_PIECE_BYTES)
        finally:
            transfer.end()


class _Transfer:
    """Slow transfers may hold half of the queue between them. One on its own may hold what it needs."""

    def __init__(self, workload: Workload, slow: set[_Transfer]) -> None:
        self.reservation = Reservation(workload)
        self._most_slow_bytes = workload.max_body_bytes / 2
        self._slow = slow
        self._start_period()

    async def wait_for(self, step: Awaitable[Result]) -> Result:
        task = asyncio.ensure_future(step)
        try:
            while not task.done():
                await asyncio.wait([task], timeout=self._period_end - monotonic())
                if monotonic() >= self._period_end and not task.done():
                    self._count_as_slow()
            return task.result()
        finally:
            task.cancel()

    def advance(self, size: int) -> None:
        self._period_bytes += size
        if self._period_bytes >= _BRISK_BYTES:
            self._slow.discard(self)
            self._start_period()

    def end(self) -> None:
        self._slow.discard(self)
        self.reservation.release()

    def _start_period(self) -> None:
        self._period_end = monotonic() + _BRISK_SECONDS
        self._period_bytes = 0

    def _count_as_slow(self) -> None:
        self._start_period()
        if not self.reservation.size:
            return
        self._slow.add(self)
        held = sum(transfer.reservation.size for transfer in self._slow)
        if len(self._slow) > 1 and held > self._most_slow_bytes:
            self._slow.discard(self)
            raise TooSlow("The body arrives too slowly, and the server needs the room. Send it again, or in parts.")
