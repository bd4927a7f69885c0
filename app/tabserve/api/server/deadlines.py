"""How many connections a worker keeps, and how long it waits for each.

One round of all connections, a few times a second, spares each request a timer of its own.
"""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from enum import Enum, auto
from time import monotonic
from typing import Protocol

from tabserve.api.settings import Settings

_ROUND_SECONDS = 0.25
_LEAST_BYTES = 64 * 1024  # of a request or an answer, in each period of `client_seconds`
_CLOSE_SECONDS = 5
_STOPPING_SECONDS = 5


class Awaited(Enum):
    """What a client has yet to do."""

    NEXT_REQUEST = auto()
    REST_OF_REQUEST = auto()
    READING = auto()
    CLOSING = auto()


class Client(Protocol):
    requests: int

    def awaited(self) -> Awaited | None:
        """None if it is the server's turn."""

    def progress(self) -> int:
        """Moves with each byte that the client sends or reads."""

    def time_out(self, reason: str) -> None: ...
    def drop(self) -> None: ...


@dataclass(slots=True)
class _Wait:
    awaited: Awaited | None
    requests: int
    progress: int
    since: float


class Deadlines:
    def __init__(self, settings: Settings) -> None:
        self._most_clients = settings.max_connections
        self._waits: dict[Client, _Wait] = {}
        self._seconds = dict.fromkeys(Awaited, settings.client_seconds)
        self._seconds[Awaited.NEXT_REQUEST] = settings.idle_seconds
        self._seconds[Awaited.CLOSING] = _CLOSE_SECONDS

    def admit(self, client: Client) -> bool:
        """With no room left, the client that has kept the server waiting longest gives up its place."""
        if len(self._waits) >= self._most_clients:
            waiting = [other for other in self._waits if other.awaited()]
            if not waiting:
                return False
            idlest = min(waiting, key=self._waiting_since)
            self.forget(idlest)
            idlest.drop()
        self._waits[client] = _Wait(Awaited.NEXT_REQUEST, 0, 0, monotonic())
        return True

    def forget(self, client: Client) -> None:
        self._waits.pop(client, None)

    def shorten(self) -> None:
        """The server is stopping."""
        self._seconds = {awaited: min(seconds, _STOPPING_SECONDS) for awaited, seconds in self._seconds.items()}

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_ROUND_SECONDS)
            for client, wait in list(self._waits.items()):
                self._check(client, wait)

    def _waiting_since(self, client: Client) -> float:
        wait = self._waits[client]
        return wait.since if wait.requests == client.requests else monotonic()

    def _check(self, client: Client, wait: _Wait) -> None:
        awaited, progress = client.awaited(), client.progress()
        is_same_wait = awaited is wait.awaited and client.requests == wait.requests
        if awaited is None or not is_same_wait or abs(progress - wait.progress) >= _LEAST_BYTES:
            self._waits[client] = _Wait(awaited, client.requests, progress, monotonic())
            return
        allowed = self._seconds[awaited]
        if monotonic() - wait.since > allowed:
            client.time_out(f"Less than {_LEAST_BYTES // 1024} KB of the request arrived in {allowed:g} seconds.")
