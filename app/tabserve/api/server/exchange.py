"""One request and its response, as ASGI sees them."""

from __future__ import annotations

import asyncio
from http import HTTPStatus

from starlette.types import Message, Scope
from uvicorn.server import ServerState

_STATUS_LINES = {status.value: f"HTTP/1.1 {status.value} {status.phrase}\r\n".encode() for status in HTTPStatus}
_WITHOUT_BODY = (204, 304)
_UNCLAIMED_BYTES = 64 * 1024  # past this much of a body that the application has not asked for, reading pauses


def response_head(status: int, headers: list[tuple[bytes, bytes]]) -> bytes:
    """Without the empty line that ends it."""
    return _STATUS_LINES[status] + b"\r\n".join(map(b": ".join, headers)) + b"\r\n"


class Exchange:
    # What a request starts with. Most never change these, and so never pay for setting them.
    awaits_permission = False
    """The client sent `Expect: 100-continue`, and has not been told to."""
    all_arrived = False
    all_received = False
    responding = False
    responded = False
    body_bytes = 0
    """How much has arrived of a body that is still wanted."""
    _unclaimed = 0
    _head = b""
    _waiter: asyncio.Future[None] | None = None
    _failure: Exception | None = None

    def __init__(
        self, scope: Scope, keep_alive: bool, transport: asyncio.Transport, writable: asyncio.Event, state: ServerState
    ) -> None:
        self.scope = scope
        self.keep_alive = keep_alive
        self.sending_bytes = 0
        self._transport = transport
        self._writable = writable
        self._state = state
        self._parts: list[bytes] = []

    def add_body(self, part: bytes) -> None:
        if self.responded:
            return
        self.awaits_permission = False
        self._parts.append(part)
        self.body_bytes += len(part)
        self._unclaimed += len(part)
        if self._unclaimed > _UNCLAIMED_BYTES:
            self._transport.pause_reading()
        if self._waiter:
            self._wake()

    def end_body(self) -> None:
        self.all_arrived = True
        self.awaits_permission = False
        if self._waiter:
            self._wake()

    def fail(self, error: Exception) -> None:
        """Have `receive` raise this."""
        self._failure = error
        self.keep_alive = False
        if self._waiter:
            self._wake()

    async def receive(self) -> Message:
        while not self._parts and self.all_arrived == self.all_received and not self.responded:
            await self._wait()
        if self.responded:
            return {"type": "http.disconnect"}
        body = b"".join(self._parts)
        self._parts.clear()
        if self._unclaimed > _UNCLAIMED_BYTES:
            self._transport.resume_reading()
        self._unclaimed = 0
        self.all_received = self.all_arrived
        return {"type": "http.request", "body": body, "more_body": not self.all_arrived}

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start_response(message["status"], message["headers"])
            return
        body = b"" if self.scope["method"] == "HEAD" else message.get("body", b"")
        self._transport.writelines((self._head, body))
        self._head = b""
        if not self._writable.is_set():
            self.sending_bytes = len(body)
            await self._writable.wait()
        if not message.get("more_body"):
            self.responded = True
            self.body_bytes = 0
            self._parts.clear()
            if self._waiter:
                self._wake()

    def _start_response(self, status: int, headers: list[tuple[bytes, bytes]]) -> None:
        """The head waits for the body, so that both leave in one packet."""
        if self.responding:
            raise ConnectionAbortedError("A response is already under way.")
        self.responding = True
        head = response_head(status, self._state.default_headers + headers)
        has_length = b"\ncontent-length:" in head or status in _WITHOUT_BODY
        if self.awaits_permission or self._state.lame_duck or not has_length:
            self.keep_alive = False
        self._head = head + (b"\r\n" if self.keep_alive else b"connection: close\r\n\r\n")

    async def _wait(self) -> None:
        if failure := self._failure:
            self._failure = None
            raise failure
        if self.awaits_permission:
            self.awaits_permission = False
            self._transport.write(_STATUS_LINES[100] + b"\r\n")
        self._waiter = asyncio.get_running_loop().create_future()
        await self._waiter

    def _wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter and not waiter.done():
            waiter.set_result(None)
