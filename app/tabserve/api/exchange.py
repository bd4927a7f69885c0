"""One request and its response, as the middleware and the routes see them.

It stands in for ASGI's dictionaries, which would be a fifth of what a single row costs.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from http import HTTPStatus
from typing import Any

from starlette.responses import Response
from uvicorn.server import ServerState

from tabserve.api.address import OTHER, Address

Headers = list[tuple[bytes, bytes]]

_STATUS_LINES = {status.value: f"HTTP/1.1 {status.value} {status.phrase}\r\n".encode() for status in HTTPStatus}
_UNCLAIMED_BYTES = 64 * 1024  # past this much of a body that no route has asked for, reading pauses
_NOWHERE = Address("", OTHER)


def header_lines(headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"".join([b"%b: %b\r\n" % header for header in headers])


def response_head(status: int, lines: bytes) -> bytes:
    return _STATUS_LINES[status] + lines + b"\r\n"


class Line:
    """What the exchanges of one connection share."""

    def __init__(self, transport: asyncio.Transport, state: ServerState) -> None:
        self.transport = transport
        self.state = state
        self.writable = asyncio.Event()
        self.writable.set()
        self.streamed_bytes = 0


class Exchange:
    def __init__(
        self, line: Line, method: str, path: str, query: bytes, headers: dict[bytes, bytes], keep_alive: bool
    ) -> None:
        self.method = method
        self.path = path
        self.query = query
        self.headers = headers
        self.keep_alive = keep_alive
        self.awaits_permission = False
        """The client sent `Expect: 100-continue`, and has not been told to."""

        # Filled in on the way.
        self.address = _NOWHERE
        self.id = b""
        self.status = 0

        self.all_arrived = False
        self.held_bytes = 0
        """Of the body as it arrives, and then of an answer that waits for its reader."""
        self._line = line
        self._parts: list[bytes] = []
        self._unclaimed = 0
        self._waiter: asyncio.Future[None] | None = None
        self._failure: Exception | None = None

    # For the connection.

    def add_body(self, part: bytes) -> None:
        if self.status:
            return
        self.awaits_permission = False
        self._parts.append(part)
        self.held_bytes += len(part)
        self._unclaimed += len(part)
        if self._unclaimed > _UNCLAIMED_BYTES:
            self._line.transport.pause_reading()
        if self._waiter:
            self._wake()

    def end_body(self) -> None:
        self.all_arrived = True
        self.awaits_permission = False
        if self._waiter:
            self._wake()

    def fail(self, error: Exception) -> None:
        """Have `more_body` raise this."""
        self._failure = error
        self.keep_alive = False
        self._wake()

    def _wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter and not waiter.done():
            waiter.set_result(None)

    # For the routes.

    def take_body(self) -> bytes:
        """What has arrived since this was last called."""
        body = b"".join(self._parts)
        self._parts.clear()
        if self._unclaimed > _UNCLAIMED_BYTES:
            self._line.transport.resume_reading()
        self._unclaimed = 0
        return body

    async def more_body(self) -> None:
        """Wait until there is more to take, or all has arrived."""
        while not self._parts and not self.all_arrived:
            if self._failure:
                raise self._failure
            if self.awaits_permission:
                self.awaits_permission = False
                self._line.transport.write(response_head(100, b""))
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter

    def respond(self, status: int, lines: bytes, body: bytes) -> None:
        """Write the head, whose `header_lines` must give the length, and as much of the body as there is."""
        state = self._line.state
        self.status = status
        self.held_bytes = len(body)
        self._parts.clear()
        if self.awaits_permission or state.lame_duck:
            self.keep_alive = False
        if not self.keep_alive:
            lines += b"connection: close\r\n"
        [(_, date)] = state.default_headers
        head = b"%b%bdate: %b\r\nx-request-id: %b\r\n\r\n" % (_STATUS_LINES[status], lines, date, self.id)
        self._line.transport.writelines((head, b"" if self.method == "HEAD" else body))

    def respond_with(self, response: Response) -> None:
        self.respond(response.status_code, header_lines(response.raw_headers), bytes(response.body))

    def write_more(self, body: bytes) -> None:
        if self.method != "HEAD":
            self._line.streamed_bytes += len(body)
            self._line.transport.write(body)

    @property
    def is_backed_up(self) -> bool:
        return not self._line.writable.is_set()

    def drained(self) -> Awaitable[Any]:
        """Until the client has read nearly all that was written."""
        return self._line.writable.wait()


Handler = Callable[[Exchange], Awaitable[None]]
