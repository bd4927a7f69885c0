"""API keys, as a bearer token or as the password of Basic authentication."""

from __future__ import annotations

import base64
import hmac
from collections.abc import Awaitable, Sequence

from starlette.types import ASGIApp, Receive, Scope, Send

from tabserve.api.errors import Unauthorized
from tabserve.api.middleware.base import Middleware

_PROBES = frozenset({"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"})
_REFUSAL = "Give an API key, as 'Authorization: Bearer KEY' or as the password with any user name."


class RequireKey(Middleware):
    def __init__(self, app: ASGIApp, keys: Sequence[str]) -> None:
        super().__init__(app)
        self._keys = [key.encode() for key in keys]

    def handle(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["address"].path not in _PROBES:
            given = _credential(scope["header_map"].get(b"authorization", b""))
            if not any(hmac.compare_digest(given, key) for key in self._keys):
                raise Unauthorized(_REFUSAL)
        return self.app(scope, receive, send)


def _credential(authorization: bytes) -> bytes:
    scheme, _, token = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return token.strip()
    if scheme.lower() != b"basic":
        return b""
    try:
        _user, _, password = base64.b64decode(token).partition(b":")
    except ValueError:
        return b""
    return password
