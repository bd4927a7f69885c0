"""Keeping other sites' pages away from a server that their visitor's browser can reach.

Such a page can point its own name at this machine, which shows in `Host`, or post across sites, which shows in
`Origin`.
"""

from __future__ import annotations

from collections.abc import Awaitable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from tabserve.api.errors import Forbidden
from tabserve.api.settings import Settings
from tabserve.common.errors import shorten

_ANY_HOST = "*"
_REMEMBERED_HOSTS = 32
_ADVICE = (
    "If that name is yours, add it to --allowed-hosts (TABSERVE_ALLOWED_HOSTS). A proxy should pass the caller's Host "
    "on: in nginx, 'proxy_set_header Host $http_host;'."
)


class RefuseForeigners:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._names = _OwnNames(settings)
        self._require_host = lru_cache(_REMEMBERED_HOSTS)(self._names.require_host)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] == "http":
            headers = dict(scope["headers"])
            if host := headers.get(b"host"):
                server = scope.get("server")
                self._require_host(host, server[0] if server else "")
            if b"origin" in headers and scope["method"] == "POST":
                self._names.require_origin(headers)
        return self._app(scope, receive, send)


class _OwnNames:
    def __init__(self, settings: Settings) -> None:
        self._listening = settings.host.lower()
        # Another program's server does not say where it listens, so there each connection's own address must do.
        self._on_loopback = settings.on_loopback if "host" in settings.model_fields_set else None
        self._named = {_host_name(host) or host for host in settings.allowed_hosts}

    def require_host(self, host: bytes, local_address: str) -> None:
        name = _host_name(host.decode("latin-1"))
        if name in self._named or _ANY_HOST in self._named or name == self._listening or _is_local(name):
            return
        on_loopback = _is_local(local_address) if self._on_loopback is None else self._on_loopback
        # Elsewhere the names are unknown unless given, and probes and scrapers come by address.
        if not on_loopback and (not self._named or _as_address(name)):
            return
        shown = shorten(name or host.decode("latin-1"))
        raise Forbidden(f"This server does not answer to the host '{shown}'. {_ADVICE}")

    def require_origin(self, headers: dict[bytes, bytes]) -> None:
        """No page can set `Sec-Fetch-Site`, nor `X-Forwarded-Host` without a preflight, which is never granted."""
        if headers.get(b"sec-fetch-site") == b"same-origin":
            return
        origin = headers[b"origin"].lower()
        site = origin.partition(b"://")[2]
        asked = [headers.get(header, b"").lower() for header in (b"host", b"x-forwarded-host")]
        if site and site in asked:
            return
        name = _host_name(site.decode("latin-1"))
        if name in self._named and not _is_local(name):  # another port of this machine is another program
            return
        shown = shorten(origin.decode("latin-1"))
        raise Forbidden(f"A page at '{shown}' may not post to this server. {_ADVICE}")


def _host_name(host: str) -> str:
    """In lower case and without its port. Empty if it is no host at all."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
    return name.removesuffix(".")


def _is_local(name: str) -> bool:
    if address := _as_address(name):
        return address.is_loopback or address.is_unspecified
    return name == "localhost" or name.endswith(".localhost")


def _as_address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
