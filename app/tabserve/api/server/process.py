"""Running the service under uvicorn, in one process or several."""

from __future__ import annotations

import asyncio
import os
import signal
import socket
import tempfile
from functools import partial

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from tabserve.api.logs import capture_library_logs
from tabserve.api.settings import Settings
from tabserve.common.errors import TabserveError

_BACKLOG = 2048


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise TabserveError(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None


def run(settings: Settings, listener: socket.socket, workers: int) -> None:
    capture_library_logs()
    config = uvicorn.Config(
        partial(_worker_app, settings),
        factory=True,
        workers=workers,
        backlog=_BACKLOG,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than a proxy's usual 60 seconds, so that the proxy closes first
        timeout_graceful_shutdown=120,
        timeout_lame_duck=1,  # lets kept-alive clients finish the request they are sending
    )
    if workers == 1:
        # uvicorn raises the signal again once it has drained; a clean stop should end with status 0.
        signal.signal(signal.SIGTERM, lambda *_: None)
        _Server(config).run([listener])
        return
    with tempfile.TemporaryDirectory(prefix="tabserve-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        _Workers(config, sockets=[listener]).run()


def _worker_app(settings: Settings) -> ASGIApp:
    from tabserve.api.app import create_app  # prometheus_client picks its storage when it is first imported

    capture_library_logs()
    return create_app(settings)


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Refuse new connections before draining, so that a proxy moves on instead of losing a request."""
        await asyncio.sleep(0)
        for server in self.servers:
            server.close()
        for listener in sockets or ():
            listener.close()
        await super().shutdown(sockets)


class _Workers(Multiprocess):
    def terminate_all(self) -> None:
        """A listener left open here would queue connections that no worker will ever answer."""
        for listener in self.sockets:
            listener.close()
        super().terminate_all()
