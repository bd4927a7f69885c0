"""One serving process, under uvicorn."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from typing import Any, cast

import uvicorn
from fastapi.telemetry import TelemetryConfig

from tabserve.api.app import assemble
from tabserve.api.logs import log
from tabserve.api.server.deadlines import Deadlines
from tabserve.api.server.internals import DrainingServer, LimitedProtocol
from tabserve.api.server.listener import BACKLOG
from tabserve.api.settings import Settings

_RECONNECT_SECONDS = 1  # lets kept-alive clients finish the request that they are sending
_EXIT_SECONDS = 3
_OTHER_FILES = 256
_YOUNG_OBJECTS = 20_000  # a batch frees its rows itself, so collecting in the middle of one finds nothing
# The service has its own metrics and logs, and FastAPI would look for OpenTelemetry's on every request.
_TELEMETRY: TelemetryConfig = {"metrics": False, "logs": False}


class Server(DrainingServer):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._deadlines = Deadlines(settings)
        config = uvicorn.Config(
            assemble(settings, _TELEMETRY),
            http=cast(Any, partial(LimitedProtocol, self._deadlines)),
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
        gc.freeze()  # what exists by now stays, and need not be scanned whenever a batch allocates its rows
        gc.set_threshold(_YOUNG_OBJECTS)
        # uvicorn raises the signal again once it has drained; a clean stop should end with status 0.
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "should_exit", True))
        self.run([listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._watching = asyncio.create_task(self._deadlines.watch())
        await super().startup(sockets)
        log("info", "worker started")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        _exit_after(_RECONNECT_SECONDS + self._settings.stop_seconds + _EXIT_SECONDS)
        self._deadlines.shorten()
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
