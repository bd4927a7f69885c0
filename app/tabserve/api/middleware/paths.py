"""Reading the path, whether or not a proxy has taken its prefix off."""

from __future__ import annotations

from collections.abc import Awaitable

from starlette.types import ASGIApp, Receive, Scope, Send

from tabserve.api.address import address_of
from tabserve.api.middleware.base import Middleware

_OWN_PREFIXES = ("/predict", "/models", "/v2", "/health", "/docs", "/metrics", "/assets")


class ReadPath(Middleware):
    def __init__(self, app: ASGIApp, root: str) -> None:
        super().__init__(app)
        self._root = root

    def handle(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        path = scope["path"]
        if root := self._root:
            if root not in _OWN_PREFIXES and path.startswith(root + "/"):
                path = path.removeprefix(root)
            scope["root_path"] = root
            scope["path"] = root + path
        scope["address"] = address_of(path)
        return self.app(scope, receive, send)
