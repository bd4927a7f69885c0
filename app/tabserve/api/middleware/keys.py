"""API keys, as a bearer token or as the password of Basic authentication."""

from __future__ import annotations

import base64
import hmac
from collections.abc import Awaitable, Sequence

from starlette.types import ASGIApp, Receive, Scope, Send

from tabserve.api.errors import Unauthorized
from tabserve.api.scopes import header, own_path

_PROBES = frozenset({"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"})
_REFUSAL = "Give an API key, as 'Authorization: Bearer KEY' or as the password with any user name."


class RequireKey:
    def __init__(self, app: ASGIApp, api_keys: Sequence[str]) -> None:
        self._app = app
        self._keys = [key.encode() for key in api_keys]

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "lifespan" and own_path(scope) not in _PROBES:
            given = _credential(header(scope, b"authorization") or b"")
            if not any(hmac.compare_digest(given, key) for key in self._keys):
                raise Unauthorized(_REFUSAL)
        return self._app(scope, receive, send)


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
