"""Counting and logging each request."""

from __future__ import annotations

from collections.abc import Awaitable
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabserve.api.logs import log
from tabserve.api.middleware.base import Middleware
from tabserve.api.service import Service

_CLIENT_GONE = 499


class RecordRequest(Middleware):
    def __init__(self, app: ASGIApp, service: Service) -> None:
        super().__init__(app)
        self._catalog = service.catalog
        self._metrics = service.metrics
        self._access_log = service.settings.access_log

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = perf_counter()
        status = _CLIENT_GONE

        def note_status(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        try:
            await self.app(scope, receive, note_status)
        finally:
            self._record(scope, status, perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        _, route, model, _ = scope["address"]
        if "route" in scope:  # as FastAPI matched it
            route = getattr(scope["route"], "path", route)
        if model not in self._catalog.live and model not in self._catalog.failures:
            model = ""  # only known names become labels, so that callers cannot make the metrics grow
        self._metrics.count_request(route, model, status, seconds)
        if self._access_log:
            log(
                "info",
                "request",
                request_id=scope["request_id"],
                method=scope["method"],
                route=route,
                model=model or None,
                status=status,
                ms=round(seconds * 1000, 3),
            )
