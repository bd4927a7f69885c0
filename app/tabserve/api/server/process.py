"""One serving process, under uvicorn."""

from __future__ import annotations

import asyncio
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import uvicorn

from tabserve.api.app import create_app
from tabserve.api.logs import log
from tabserve.api.server.connection import Connection
from tabserve.api.server.listener import BACKLOG
from tabserve.api.server.patience import Patience
from tabserve.api.settings import Settings

_RECONNECT_SECONDS = 1  # lets kept-alive clients finish the request that they are sending
_EXIT_SECONDS = 3
_OTHER_FILES = 256


class Server(uvicorn.Server):
    def __init__(
        self, settings: Settings, shared_folder: Path | None = None, on_start: Callable[[], None] = lambda: None
    ) -> None:
        self._settings = settings
        self._on_start = on_start
        self._patience = Patience(settings)
        app = create_app(settings, shared_folder)
        config = uvicorn.Config(
            app.lifespan,
            interface="asgi3",
            http=cast(Any, partial(Connection, app.handle, self._patience)),
            workers=settings.workers,
            backlog=BACKLOG,
            lifespan="on",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=cast(int, settings.stop_seconds),
            timeout_lame_duck=_RECONNECT_SECONDS,
        )
        super().__init__(config)

    def serve_until_stopped(self, listener: socket.socket) -> None:
        _allow_open_files(self._settings.max_connections + BACKLOG + _OTHER_FILES)
        # uvicorn raises the signal again once it has drained; a clean stop should end with status 0.
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "should_exit", True))
        self.run([listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._watching = asyncio.create_task(self._patience.watch())
        await self.on_tick(0)  # sets the Date header, which the first response needs
        await super().startup(sockets)
        if self.started:
            self._on_start()
            log("info", "worker started")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Refuse new connections before draining, so that a proxy moves on instead of losing a request."""
        _exit_after(_RECONNECT_SECONDS + self._settings.stop_seconds + _EXIT_SECONDS)
        await asyncio.sleep(0)
        for server in self.servers:
            server.close()
        for listener in sockets or ():
            listener.close()
        self._patience.shorten()
        await super().shutdown(sockets)


def _exit_after(seconds: float) -> None:
    """Python waits for threads as it exits, and one may be deep in a batch or stuck on a lost volume."""
    timer = threading.Timer(seconds, os._exit, [0])
    timer.daemon = True
    timer.start()


def _allow_open_files(count: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = count if most == resource.RLIM_INFINITY else min(count, most)
    if 0 <= allowed < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
