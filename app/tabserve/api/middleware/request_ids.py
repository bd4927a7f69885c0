"""An id for each request: the caller's own if it is safe to log, or a new one."""

from __future__ import annotations

import itertools
import re
import secrets
from collections.abc import Awaitable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabserve.api.middleware.base import Middleware

_HEADER = b"x-request-id"
_SAFE = re.compile(rb"[\w.:=/+-]{1,128}")


class GiveRequestId(Middleware):
    def __init__(self, app: ASGIApp) -> None:
        super().__init__(app)
        self._worker = secrets.token_hex(6).encode()
        self._numbers = itertools.count(1)

    def handle(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        request_id = scope["header_map"].get(_HEADER)
        if request_id is None or not _SAFE.fullmatch(request_id):
            request_id = b"%b-%x" % (self._worker, next(self._numbers))
        scope["request_id"] = request_id.decode()

        def send_with_id(message: Message) -> Awaitable[None]:
            if "status" in message:
                message["headers"] = [*message.get("headers", ()), (_HEADER, request_id)]
            return send(message)

        return self.app(scope, receive, send_with_id)
