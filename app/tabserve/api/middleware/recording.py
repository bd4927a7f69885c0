"""Counting and logging each request."""

from __future__ import annotations

from collections.abc import Awaitable, Sequence
from time import perf_counter

from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabserve.api.logs import log
from tabserve.api.observers.metrics import UNROUTED
from tabserve.api.routes.endpoint import PredictionRoute
from tabserve.api.scopes import REQUEST_ID, STATUS
from tabserve.api.service import Service

_CLIENT_GONE = 499


class RecordRequests:
    def __init__(self, app: ASGIApp, service: Service, predicting: Sequence[PredictionRoute]) -> None:
        self._app = app
        self._catalog = service.catalog
        self._metrics = service.metrics
        self._has_access_log = service.settings.access_log
        self._predicting = predicting

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        def note_status(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                scope[STATUS] = message["status"]
            return send(message)

        started = perf_counter()
        try:
            return await self._app(scope, receive, note_status)
        finally:
            self._record(scope, perf_counter() - started)

    def _record(self, scope: Scope, seconds: float) -> None:
        status = scope.get(STATUS, _CLIENT_GONE)
        route, model = self._route_and_model(scope)
        if model not in self._catalog.live and model not in self._catalog.failures:
            model = ""  # only known names become labels, so that callers cannot make the metrics grow
        self._metrics.count_request(route, model, status, seconds)
        if self._has_access_log:
            log(
                "info",
                "request",
                request_id=scope[REQUEST_ID].decode(),
                method=scope["method"],
                route=route,
                model=model or None,
                status=status,
                ms=round(seconds * 1000, 3),
            )

    def _route_and_model(self, scope: Scope) -> tuple[str, str]:
        route = scope.get("route")
        if type(route) is PredictionRoute:
            return route.label, scope["path_params"]["model"]
        if isinstance(route, Route):
            return route.path, ""
        for route in self._predicting:  # it may have been refused before it was routed
            _, found = route.matches(scope)
            if found:
                return route.label, found["path_params"]["model"]
        return UNROUTED, ""
