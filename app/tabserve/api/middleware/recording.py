"""Counting and logging each request."""

from __future__ import annotations

from time import perf_counter

from tabserve.api.exchange import Exchange, Handler
from tabserve.api.logs import log
from tabserve.api.service import Service

_CLIENT_GONE = 499


def record_request(inner: Handler, service: Service) -> Handler:
    catalog, metrics = service.catalog, service.metrics
    has_access_log = service.settings.access_log

    async def handle(exchange: Exchange) -> None:
        started = perf_counter()
        try:
            await inner(exchange)
        finally:
            seconds = perf_counter() - started
            status = exchange.status or _CLIENT_GONE
            model = exchange.address.model
            if model not in catalog.live and model not in catalog.failures:
                model = ""  # only known names become labels, so that callers cannot make the metrics grow
            metrics.count_request(exchange.address.route, model, status, seconds)
            if has_access_log:
                _log_request(exchange, model, status, seconds)

    return handle


def _log_request(exchange: Exchange, model: str, status: int, seconds: float) -> None:
    log(
        "info",
        "request",
        request_id=exchange.id.decode(),
        method=exchange.method,
        route=exchange.address.route,
        model=model or None,
        status=status,
        ms=round(seconds * 1000, 3),
    )
