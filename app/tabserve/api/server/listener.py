"""The listening socket, which all workers share."""

from __future__ import annotations

import os
import socket

from tabserve.api.settings import Settings
from tabserve.common.errors import TabserveError

BACKLOG = 2048


def listen(settings: Settings) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        return socket.create_server((host, port), family=settings.address_family, backlog=BACKLOG)
    except OSError as error:
        known = error.errno is not None and error.errno > 0
        cause = os.strerror(error.errno or 0) if known else "unknown host"
        raise TabserveError(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from None
