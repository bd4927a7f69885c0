"""All that leans on uvicorn's internals. The app needs none of it, and runs on any ASGI server.

uvicorn bounds neither a request's headers, nor its pipeline, nor how long a client may take to send or to read.
"""

from __future__ import annotations

import asyncio
import socket
from contextlib import suppress
from typing import Any

import httptools
import orjson
import uvicorn
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from tabserve.api.scopes import STATUS
from tabserve.api.server.deadlines import Awaited, Deadlines

_MAX_HEAD_BYTES = 64 * 1024
_MAX_HEADERS = 100
_MAX_PIPELINED = 32
_HEAD_TOO_LARGE = f"A request's address and headers may take {_MAX_HEAD_BYTES // 1024} KB in {_MAX_HEADERS} lines."
_REFUSAL = b"%bcontent-type: application/json\r\ncontent-length: %d\r\nconnection: close\r\n\r\n%b"
_PROBE_SECONDS = 0.5


class LimitedProtocol(HttpToolsProtocol):
    def __init__(self, deadlines: Deadlines, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.requests = 0
        self._deadlines = deadlines
        self._running: RequestResponseCycle | None = None
        self._read_bytes = 0
        self._head_bytes = 0
        self._is_in_body = False
        self._is_listening = True
        self._closes_after_body = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._resume_reading = self.flow.resume_reading
        self.flow.resume_reading = self._resume_unless_queued  # type: ignore[method-assign]
        if not self._deadlines.admit(self):
            self._refuse(503, "The server has too many connections. Try again shortly.")
            transport.close()

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadlines.forget(self)
        self._abandon(self._running)  # uvicorn tells only the last request of a pipeline
        super().connection_lost(exc)
        del self.flow.resume_reading  # a cycle, which would keep the last body until a collection

    def data_received(self, data: bytes) -> None:
        if not self._is_listening:
            return
        self._read_bytes += len(data)
        self._head_bytes += len(data)  # until the parser shows that they were something else
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self._refuse(400, "The request is not valid HTTP/1.1.")
        if self._head_bytes > _MAX_HEAD_BYTES:
            self._refuse(431, _HEAD_TOO_LARGE)

    def eof_received(self) -> bool:  # type: ignore[override]
        """A client that has only closed its sending side still gets its answers."""
        if self._is_in_body or not self._is_answering():
            return False
        self.cycle.keep_alive = False
        self.loop.call_later(_PROBE_SECONDS, self._probe, self._running or self.cycle)
        return True

    def on_headers_complete(self) -> None:
        is_long = self._head_bytes > _MAX_HEAD_BYTES and self._head_size() > _MAX_HEAD_BYTES
        if is_long or len(self.headers) > _MAX_HEADERS:
            self._refuse(431, _HEAD_TOO_LARGE)
        if not self._is_listening or self.parser.should_upgrade():
            return
        super().on_headers_complete()
        self.requests += 1
        self._head_bytes = 0
        self._is_in_body = True
        # Closing on a client who is still sending would reset the connection before it had read the answer.
        self._closes_after_body = not self.cycle.keep_alive or len(self.pipeline) == _MAX_PIPELINED
        self.cycle.keep_alive = not (self._closes_after_body and self.expect_100_continue)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if self._is_in_body:
            super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        if not self._is_in_body:
            return
        self._is_in_body = False
        super().on_message_complete()
        if self._closes_after_body:
            self._is_listening = False
            self.shutdown()

    def on_response_complete(self) -> None:
        """Without uvicorn's timer for an idle connection, which `Deadlines` watches for less."""
        if self.pipeline:
            super().on_response_complete()
        elif self._is_in_body and self.cycle.scope.get(STATUS) == 408:  # the app has given up on the body
            self._stop_sending()
        elif self.flow.read_paused and not self.transport.is_closing():
            self.flow.resume_reading()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._running = cycle
        if cycle.scope["method"] == "POST" and not cycle.waiting_for_100_continue:
            cycle.transport = _HeadWithBody(self.transport)  # type: ignore[assignment]
        super()._start_asgi_task(cycle, app)

    def _resume_unless_queued(self) -> None:
        if not self.pipeline:
            self._resume_reading()

    def _head_size(self) -> int:
        return len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)

    def _is_answering(self) -> bool:
        cycle = self._running
        return cycle is not None and not cycle.response_complete and not cycle.disconnected

    def _decline_upgrade(self, rest: bytes) -> None:
        """The parser takes what follows such a head for another protocol, so a new one reads it without the offer."""
        method = self.parser.get_method()
        if method == b"CONNECT":
            self._refuse(400, "This server is not a proxy.")
            return
        lines = [b"%b %b HTTP/1.1" % (method, self.url)]
        lines += [name + b": " + value for name, value in self.headers if name != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([*lines, b"", rest]))

    def _probe(self, cycle: RequestResponseCycle, *, has_written: bool = False) -> None:
        """Only writing shows whether a client that has stopped sending has left, so it is sent an interim response."""
        if cycle.response_started or self.transport.is_closing() or cycle.scope["http_version"] != "1.1":
            return
        if not has_written:
            self.transport.write(STATUS_LINE[100] + b"\r\n")
        elif self.transport.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            self.drop()
        self.loop.call_later(_PROBE_SECONDS, lambda: self._probe(cycle, has_written=True))

    def _refuse(self, status: int, message: str) -> None:
        """Answer what never became a whole request, unless the client would take that for another's answer."""
        if not self._is_listening:
            return
        broken = self.cycle if self._is_in_body else None
        self._is_listening = self._is_in_body = False
        if self._running and self._running is not broken and self._is_answering():
            self._running.keep_alive = False
            return
        if broken is None or not broken.response_started:
            body = orjson.dumps({"detail": message, "error": message})
            self.transport.write(_REFUSAL % (STATUS_LINE[status], len(body), body))
        if broken:
            broken.scope.setdefault(STATUS, status)  # type: ignore[misc]
            self._abandon(broken)
        self._stop_sending()

    def _stop_sending(self) -> None:
        self._is_listening = self._is_in_body = False
        if self.transport.is_closing():
            return
        self.flow.resume_reading()  # what still comes is dropped
        with suppress(OSError):
            self.transport.write_eof()

    def _abandon(self, cycle: RequestResponseCycle | None) -> None:
        if cycle and not cycle.response_complete:
            cycle.disconnected = True
            cycle.message_event.set()

    # What `Deadlines` needs.

    def awaited(self) -> Awaited | None:
        if self.transport.get_write_buffer_size():
            return Awaited.READING
        if self._is_in_body and not self.flow.read_paused:
            return Awaited.REST_OF_REQUEST
        if self._is_answering():
            return None
        if not self._is_listening:
            return Awaited.CLOSING
        return Awaited.REST_OF_REQUEST if self._head_bytes else Awaited.NEXT_REQUEST

    def progress(self) -> int:
        unwritten = self._running.expected_content_length if self._running else 0
        return self._read_bytes - unwritten - self.transport.get_write_buffer_size()

    def time_out(self, reason: str) -> None:
        if self.awaited() is Awaited.REST_OF_REQUEST:
            self._refuse(408, reason)
        else:
            self.drop()

    def drop(self) -> None:
        self.transport.abort()


class _HeadWithBody:
    """Holds a response's head for its body. uvicorn writes them apart, which costs a system call more."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
        else:
            self._transport.writelines((self._head, data))
            self._head = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class DrainingServer(uvicorn.Server):
    """Refuses new connections before it drains, so that a proxy moves on instead of losing a request."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await asyncio.sleep(0)
        for server in self.servers:
            server.close()
        for listener in sockets or ():
            listener.close()
        await super().shutdown(sockets)
