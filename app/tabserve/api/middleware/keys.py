"""API keys, as a bearer token or as the password of Basic authentication."""

from __future__ import annotations

import base64
import hmac
from collections.abc import Awaitable, Sequence

from tabserve.api.errors import Unauthorized
from tabserve.api.exchange import Exchange, Handler

_PROBES = frozenset({"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"})
_REFUSAL = "Give an API key, as 'Authorization: Bearer KEY' or as the password with any user name."


def require_key(inner: Handler, api_keys: Sequence[str]) -> Handler:
    keys = [key.encode() for key in api_keys]

    def handle(exchange: Exchange) -> Awaitable[None]:
        if exchange.address.path not in _PROBES:
            given = _credential(exchange.headers.get(b"authorization", b""))
            if not any(hmac.compare_digest(given, key) for key in keys):
                raise Unauthorized(_REFUSAL)
        return inner(exchange)

    return handle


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
