"""API keys, as a bearer token or as the password of Basic authentication."""

from __future__ import annotations

import base64
import hmac
from collections.abc import Sequence

from tabserve.api.errors import Unauthorized

_PROBES = frozenset({"/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"})


def require_key(keys: Sequence[bytes], path: str, authorization: bytes) -> None:
    if path in _PROBES:
        return
    given = _credential(authorization)
    if not any(hmac.compare_digest(given, key) for key in keys):
        raise Unauthorized("Give an API key, as 'Authorization: Bearer KEY' or as the password with any user name.")


def _credential(authorization: bytes) -> bytes:
    scheme, _, token = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        try:
            return base64.b64decode(token).partition(b":")[2]
        except ValueError:
            return b""
    return token.strip() if scheme.lower() == b"bearer" else b""
