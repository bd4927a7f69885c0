"""An id for each request: the caller's own if it is safe to log, or a new one."""

from __future__ import annotations

import itertools
import re
import secrets
from collections.abc import Awaitable

from tabserve.api.exchange import Exchange, Handler

_SAFE = re.compile(rb"[\w.:=/+-]{1,128}")


def give_request_id(inner: Handler) -> Handler:
    worker = secrets.token_hex(6).encode()
    numbers = itertools.count(1)

    def handle(exchange: Exchange) -> Awaitable[None]:
        request_id = exchange.headers.get(b"x-request-id")
        if request_id is None or not _SAFE.fullmatch(request_id):
            request_id = b"%b-%x" % (worker, next(numbers))
        exchange.id = request_id
        return inner(exchange)

    return handle
