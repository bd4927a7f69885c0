"""An id for each request: the caller's own if it is safe to log, or a new one."""

from __future__ import annotations

import itertools
import re
import secrets
from collections.abc import Awaitable

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabserve.api.scopes import REQUEST_ID, header

_HEADER = b"x-request-id"
_SAFE = re.compile(rb"[ !#-\[\]-~]{1,128}")  # printable ASCII that JSON need not escape


class GiveRequestIds:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._worker = secrets.token_hex(6).encode()
        self._numbers = itertools.count(1)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http":
            return self._app(scope, receive, send)
        request_id = header(scope, _HEADER)
        if request_id is None or not _SAFE.fullmatch(request_id):
            request_id = b"%b-%x" % (self._worker, next(self._numbers))
        scope[REQUEST_ID] = request_id

        def send_with_id(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (_HEADER, request_id)]
            return send(message)

        return self._app(scope, receive, send_with_id)
