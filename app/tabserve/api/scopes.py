"""Reading an ASGI scope."""

from __future__ import annotations

from starlette.types import Scope

REQUEST_ID = "tabserve.request_id"
"""The key of the request's id, as bytes."""
STATUS = "tabserve.status"
"""The key of the response's status, once that has been sent."""


def own_path(scope: Scope) -> str:
    """The path without the prefix of a proxy, or of an app that has mounted this one."""
    path: str = scope["path"]
    root = scope.get("root_path", "")
    return path.removeprefix(root) if path.startswith(root + "/") else path


def header(scope: Scope, name: bytes) -> bytes | None:
    """The first with this name, which is in lower case."""
    headers: list[tuple[bytes, bytes]] = scope["headers"]
    for key, value in headers:
        if key == name:
            return value
    return None
