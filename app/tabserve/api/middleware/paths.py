"""Reading the path, whether or not a proxy has taken its prefix off."""

from __future__ import annotations

from collections.abc import Awaitable

from tabserve.api.address import address_of
from tabserve.api.exchange import Exchange, Handler

_OWN_PREFIXES = ("/predict", "/models", "/v2", "/health", "/docs", "/metrics", "/assets")


def read_path(inner: Handler, root: str) -> Handler:
    may_have_prefix = bool(root) and root not in _OWN_PREFIXES

    def handle(exchange: Exchange) -> Awaitable[None]:
        path = exchange.path
        if may_have_prefix and path.startswith(root + "/"):
            path = path.removeprefix(root)
        exchange.address = address_of(path)
        return inner(exchange)

    return handle
