"""Serving inside another app."""

from __future__ import annotations

from collections.abc import Awaitable

from starlette.types import ASGIApp, Receive, Scope, Send


class DropHostParameters:
    """Starlette hands on the parameters of a mount's path, and one such as `{version}` would be taken for ours."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope.get("path_params"):
            scope = {**scope, "path_params": {}}
        return self._app(scope, receive, send)
