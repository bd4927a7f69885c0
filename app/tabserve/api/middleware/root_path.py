"""Serving under a proxy's prefix, whether or not the proxy has taken it off."""

from __future__ import annotations

from collections.abc import Awaitable

from starlette.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_OWN_PREFIXES = ("/predict", "/models", "/v2", "/health", "/docs", "/metrics", "/assets")


class ServeUnderRoot:
    def __init__(self, app: ASGIApp, root: str) -> None:
        self._app = app
        self._root = root
        self._may_have_prefix = root not in _OWN_PREFIXES

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http" or scope.get("root_path"):
            return self._app(scope, receive, send)
        root, path = self._root, scope["path"]
        if self._may_have_prefix:
            if path == root:  # the console's relative addresses need the slash
                return RedirectResponse(root + "/")(scope, receive, send)
            if path.startswith(root + "/"):
                path = path.removeprefix(root)
        scope["root_path"] = root
        scope["path"] = root + path
        return self._app(scope, receive, send)
