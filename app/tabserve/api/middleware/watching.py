"""Following the models folder for as long as the app is served."""

from __future__ import annotations

from collections.abc import Awaitable
from contextlib import suppress

from starlette.types import ASGIApp, Receive, Scope, Send

from tabserve.api.catalog import Catalog


class WatchModels:
    """Starts with the first call of any kind, because a mounted app gets no lifespan."""

    def __init__(self, app: ASGIApp, catalog: Catalog) -> None:
        self._app = app
        self._catalog = catalog

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if not self._catalog.is_watching:
            # The folder may have changed since the app was made. The watcher reports one that cannot be read.
            with suppress(Exception):
                self._catalog.refresh()
            self._catalog.start_watching()
        return self._app(scope, receive, send)
