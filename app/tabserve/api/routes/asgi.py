"""Handing an exchange to FastAPI, which has the routes that take no body."""

from __future__ import annotations

import asyncio

from starlette.types import ASGIApp, Message, Scope

from tabserve.api.exchange import Exchange, Handler, header_lines

_WITHOUT_BODY = (204, 304)


def through_asgi(app: ASGIApp, root: str) -> Handler:
    async def handle(exchange: Exchange) -> None:
        scope = _scope(exchange, root)
        conversation = _Conversation(exchange)
        try:
            await app(scope, conversation.receive, conversation.send)
        finally:
            route = getattr(scope.get("route"), "path", exchange.address.route)
            exchange.address = exchange.address._replace(route=route)

    return handle


def _scope(exchange: Exchange, root: str) -> Scope:
    return {
        "type": "http",
        "asgi": {"version": "3.0", "spec_version": "2.4"},
        "http_version": "1.1",
        "scheme": "http",
        "method": exchange.method,
        "root_path": root,
        "path": root + exchange.address.path,
        "query_string": exchange.query,
        "headers": list(exchange.headers.items()),
    }


class _Conversation:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._has_asked = False

    async def receive(self) -> Message:
        if self._has_asked:
            await asyncio.Future()  # it is listening for the client to leave, and will be cancelled then
        self._has_asked = True
        return {"type": "http.request", "body": b""}

    async def send(self, message: Message) -> None:
        exchange = self._exchange
        if message["type"] == "http.response.body":
            exchange.write_more(message.get("body", b""))
            await exchange.drained()
            return
        status, headers = message["status"], message["headers"]
        if b"content-length" not in dict(headers) and status not in _WITHOUT_BODY:
            exchange.keep_alive = False  # closing marks the end
        exchange.respond(status, header_lines(headers), b"")
