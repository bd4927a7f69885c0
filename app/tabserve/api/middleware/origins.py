"""Keeping other sites' pages away from a server that their visitor's browser can reach.

Such a page can point its own name at this machine, which shows in `Host`, or post across sites, which shows in
`Origin`.
"""

from __future__ import annotations

from collections.abc import Awaitable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from tabserve.api.errors import Forbidden
from tabserve.api.exchange import Exchange, Handler
from tabserve.api.settings import Settings
from tabserve.common.errors import shorten

_ANY_HOST = "*"
_REMEMBERED_HOSTS = 32
_ADVICE = (
    "If that name is yours, add it to --allowed-hosts (TABSERVE_ALLOWED_HOSTS). A proxy should pass the caller's Host "
    "on: in nginx, 'proxy_set_header Host $http_host;'."
)


def refuse_foreigners(inner: Handler, settings: Settings) -> Handler:
    names = _OwnNames(settings)
    require_host = lru_cache(_REMEMBERED_HOSTS)(names.require_host)

    def handle(exchange: Exchange) -> Awaitable[None]:
        headers = exchange.headers
        if host := headers.get(b"host"):
            require_host(host)
        if b"origin" in headers and exchange.method == "POST":
            names.require_origin(headers)
        return inner(exchange)

    return handle


class _OwnNames:
    def __init__(self, settings: Settings) -> None:
        self._listening = settings.host.lower()
        self._on_loopback = settings.on_loopback
        self._named = {_host_name(host) or host for host in settings.allowed_hosts}

    def require_host(self, host: bytes) -> None:
        name = _host_name(host.decode("latin-1"))
        if name in self._named or _ANY_HOST in self._named or name == self._listening or _is_local(name):
            return
        # Elsewhere the names are unknown unless given, and probes and scrapers come by address.
        if not self._on_loopback and (not self._named or _as_address(name)):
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
