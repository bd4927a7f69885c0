"""One client's connection: from its bytes to exchanges, answered in turn.

It takes the place of uvicorn's protocol, which bounds neither headers nor a client's delays, and lets the work of a
client who has left run on.
"""

from __future__ import annotations

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any, cast
from urllib.parse import unquote

import httptools
import orjson
from uvicorn.server import ServerState

from tabserve.api.errors import BodyTimeout
from tabserve.api.exchange import Exchange, Handler, Headers, Line, header_lines, response_head
from tabserve.api.server.patience import Awaited, Patience

_MAX_HEAD_BYTES = 64 * 1024
_MAX_HEADERS = 100
_MAX_PIPELINED = 32
_HEAD_TOO_LARGE = f"A request's address and headers may take {_MAX_HEAD_BYTES // 1024} KB in {_MAX_HEADERS} lines."


class _HeadTooLarge(Exception):
    pass


class Connection(asyncio.Protocol):
    """The `on_...` methods are the parser's callbacks."""

    def __init__(self, handle: Handler, patience: Patience, server_state: ServerState, **_: Any) -> None:
        self._patience = patience
        self._handle = handle
        self._state = server_state
        self._loop = asyncio.get_running_loop()
        self._parser: Any = httptools.HttpRequestParser(self)
        self._url = b""
        self._headers: Headers = []
        self._head_bytes = 0
        self._arriving: Exchange | None = None
        self._unanswered: deque[Exchange] = deque()
        self._next_request: asyncio.Future[None] | None = None
        self._listening = True
        self._hung_up = False
        self._read_bytes = 0
        self.requests = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._line = Line(self._transport, self._state)
        self._state.connections.add(cast(Any, self))
        self._task = self._loop.create_task(self._answer_in_turn())
        if not self._patience.admit(self):
            self._refuse(503, "The server has too many connections. Try again shortly.")
            self._transport.close()

    def connection_lost(self, error: Exception | None) -> None:
        self._state.connections.discard(cast(Any, self))
        self._patience.forget(self)
        self._abandon()
        self._parser = None

    def pause_writing(self) -> None:
        self._line.writable.clear()

    def resume_writing(self) -> None:
        self._line.writable.set()

    def data_received(self, data: bytes) -> None:
        if not self._listening:
            return
        self._read_bytes += len(data)
        self._head_bytes += len(data)  # until the parser shows that they were something else
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError as error:
            if isinstance(error.__context__, _HeadTooLarge):
                self._refuse(431, _HEAD_TOO_LARGE)
            elif self._listening:
                self._refuse(400, "The request is not valid HTTP/1.1.")
        if self._listening and self._head_bytes > _MAX_HEAD_BYTES:
            self._refuse(431, _HEAD_TOO_LARGE)

    def on_url(self, part: bytes) -> None:
        self._url += part

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self._headers) == _MAX_HEADERS:
            raise _HeadTooLarge
        self._headers.append((name.lower(), value.rstrip(b" \t")))

    def on_headers_complete(self) -> None:
        if not self._listening or self._parser.should_upgrade():
            return
        if self._head_bytes > _MAX_HEAD_BYTES:
            self._check_head_size()
        exchange = self._exchange()
        self._url = b""
        self._headers = []
        self._head_bytes = 0
        self.requests += 1
        self._arriving = exchange
        self._unanswered.append(exchange)
        if len(self._unanswered) > 1:
            self._transport.pause_reading()
        elif self._next_request:
            self._next_request.set_result(None)

    def on_body(self, part: bytes) -> None:
        self._head_bytes = 0
        if self._arriving:
            self._arriving.add_body(part)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        if exchange := self._arriving:
            self._headers.clear()  # trailers
            self._arriving = None
            self._listening = exchange.keep_alive
            exchange.end_body()

    def _decline_upgrade(self, rest: bytes) -> None:
        """The parser takes what follows such a head for another protocol, so a new one reads it without the offer."""
        method = self._parser.get_method()
        if method == b"CONNECT":
            self._refuse(400, "This server is not a proxy.")
            return
        lines = [b"%b %b HTTP/1.1" % (method, self._url)]
        lines += [name + b": " + value for name, value in self._headers if name != b"upgrade"]
        self._url = b""
        self._headers = []
        self._parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([*lines, b"", rest]))

    def _check_head_size(self) -> None:
        size = len(self._url) + len(header_lines(self._headers))
        if size > _MAX_HEAD_BYTES:
            raise _HeadTooLarge

    def _exchange(self) -> Exchange:
        parser = self._parser
        url = httptools.parse_url(self._url)
        path = url.path.decode("ascii")
        if "%" in path:
            path = unquote(path)
        headers = dict(self._headers)
        has_room = len(self._unanswered) < _MAX_PIPELINED
        keep_alive = has_room and parser.should_keep_alive() and parser.get_http_version() == "1.1"
        exchange = Exchange(self._line, parser.get_method().decode(), path, url.query or b"", headers, keep_alive)
        if b"expect" in headers:
            exchange.awaits_permission = headers[b"expect"].lower() == b"100-continue"
        return exchange

    async def _answer_in_turn(self) -> None:
        """One task for the connection, which costs less than one for each request."""
        unanswered = self._unanswered
        try:
            while unanswered or self._listening:
                if not unanswered:
                    self._next_request = self._loop.create_future()
                    await self._next_request
                exchange = unanswered[0]
                await self._handle(exchange)
                if exchange.is_backed_up:
                    await exchange.drained()
                unanswered.popleft()
                if not exchange.keep_alive or not exchange.status:
                    self._hang_up(gently=not exchange.all_arrived or bool(unanswered))
                    return
                self._transport.resume_reading()  # the rest of a refused body is read and dropped
            self._hang_up(gently=True)
        except Exception:
            self.drop()
            raise

    def _refuse(self, status: int, message: str) -> None:
        """Answer what never became a request, unless the client would take that for another request's answer."""
        self._listening = False
        broken = self._arriving
        earlier = [exchange for exchange in self._unanswered if exchange is not broken]
        if earlier:
            earlier[-1].keep_alive = False
            return
        if broken is None or not broken.status:
            body = orjson.dumps({"detail": message, "error": message})
            headers = [
                (b"content-type", b"application/json"),
                (b"content-length", b"%d" % len(body)),
                (b"connection", b"close"),
            ]
            self._transport.write(response_head(status, header_lines(headers)) + body)
        self._hang_up(gently=True)

    def _hang_up(self, *, gently: bool) -> None:
        """Closing on a client who is still sending would reset the connection before it had read why."""
        self._abandon()
        self._hung_up = True
        if not gently or self._transport.is_closing():
            self._transport.close()
            return
        self._transport.resume_reading()
        with suppress(OSError):
            self._transport.write_eof()

    def _abandon(self) -> None:
        self._listening = False
        self._arriving = None
        self._unanswered.clear()
        self._task.cancel()

    # What `Patience` needs.

    def awaited(self) -> Awaited | None:
        """What the client has yet to do, or None if it is the server's turn."""
        if self._transport.get_write_buffer_size():
            return Awaited.READING
        if self._hung_up:
            return Awaited.GOODBYE
        if self._arriving and self._transport.is_reading():
            return Awaited.BODY
        if self._unanswered:
            return None
        return Awaited.HEAD if self._head_bytes else Awaited.REQUEST

    def progress(self) -> int:
        """Rises by one with each byte that the client sends or reads."""
        return self._read_bytes + self._line.streamed_bytes - self._transport.get_write_buffer_size()

    def held_bytes(self) -> int:
        held = sum(exchange.held_bytes for exchange in self._unanswered)
        return max(held, self._transport.get_write_buffer_size())

    def give_up(self, reason: str) -> None:
        awaited = self.awaited()
        if awaited is Awaited.BODY and self._unanswered and self._unanswered[0] is self._arriving:
            self._arriving.fail(BodyTimeout(reason))
            self._arriving = None
            self._listening = False
        elif awaited is Awaited.HEAD:
            self._refuse(408, reason)
        else:
            self.drop()

    def drop(self) -> None:
        self._transport.abort()

    # What uvicorn needs when it stops.

    def retire(self, within: float) -> None:
        """Nothing to do: from now on each response asks its client to reconnect."""

    def shutdown(self) -> None:
        if self._unanswered:
            self._unanswered[0].keep_alive = False
        else:
            self._transport.close()
