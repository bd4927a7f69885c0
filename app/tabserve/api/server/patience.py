"""How long a worker waits for its clients, and how much they may hold meanwhile.

One round of all connections, a few times a second, spares each request a timer of its own.
"""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from enum import Enum, auto
from time import monotonic
from typing import Protocol

from tabserve.api.settings import MEGABYTE, Settings

_ROUND_SECONDS = 0.25
_LEAST_BYTES = 64 * 1024  # of a body or an answer, in each period of `client_seconds`
_BRISK_BYTES, _BRISK_SECONDS = MEGABYTE, 2  # a transfer below this rate is slow
_GOODBYE_SECONDS = 5
_STOPPING_SECONDS = 5


class Awaited(Enum):
    REQUEST = auto()
    HEAD = auto()
    BODY = auto()
    READING = auto()
    GOODBYE = auto()


class Client(Protocol):
    requests: int

    def awaited(self) -> Awaited | None: ...
    def progress(self) -> int: ...
    def held_bytes(self) -> int: ...
    def give_up(self, reason: str) -> None: ...
    def drop(self) -> None: ...


@dataclass(slots=True)
class _Lap:
    """When a client last completed some number of bytes, and its progress then."""

    started: float = field(default_factory=monotonic)
    progress: int = 0

    def seconds(self, now: float, progress: int, length: int) -> float:
        if abs(progress - self.progress) >= length:
            self.started, self.progress = now, progress
        return now - self.started


@dataclass(slots=True)
class _Wait:
    awaited: Awaited | None = Awaited.REQUEST
    request: int = 0
    least: _Lap = field(default_factory=_Lap)
    brisk: _Lap = field(default_factory=_Lap)


class Patience:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._waits: dict[Client, _Wait] = {}
        self._seconds = dict.fromkeys(Awaited, settings.client_seconds)
        self._seconds[Awaited.REQUEST] = settings.idle_seconds
        self._seconds[Awaited.GOODBYE] = _GOODBYE_SECONDS

    def admit(self, client: Client) -> bool:
        """With no room left, the client that has kept the server waiting longest gives up its place."""
        if len(self._waits) >= self._settings.max_connections:
            waiting = [other for other in self._waits if other.awaited()]
            if not waiting:
                return False
            idlest = min(waiting, key=self._waiting_since)
            self.forget(idlest)
            idlest.drop()
        self._waits[client] = _Wait()
        return True

    def forget(self, client: Client) -> None:
        self._waits.pop(client, None)

    def shorten(self) -> None:
        """The server is stopping."""
        self._seconds = {awaited: min(seconds, _STOPPING_SECONDS) for awaited, seconds in self._seconds.items()}

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(_ROUND_SECONDS)
            now = monotonic()
            slow = [client for client in list(self._waits) if self._check(client, now)]
            self._thin_out(slow)

    def _waiting_since(self, client: Client) -> float:
        wait = self._waits[client]
        return wait.least.started if wait.request == client.requests else monotonic()

    def _check(self, client: Client, now: float) -> bool:
        """Give up on a client whose time is over. Returns whether it is still there, and slow."""
        wait = self._waits[client]
        awaited, progress = client.awaited(), client.progress()
        if awaited is None or awaited is not wait.awaited or client.requests != wait.request:
            self._waits[client] = _Wait(awaited, client.requests, _Lap(now, progress), _Lap(now, progress))
            return False
        allowed = self._seconds[awaited]
        if wait.least.seconds(now, progress, _LEAST_BYTES) > allowed:
            client.give_up(f"Less than {_LEAST_BYTES // 1024} KB of the request arrived in {allowed:g} seconds.")
            return False
        return wait.brisk.seconds(now, progress, _BRISK_BYTES) > _BRISK_SECONDS

    def _thin_out(self, slow: list[Client]) -> None:
        """Slow transfers may hold half of the queue between them. One on its own may hold what it needs."""
        held = {client: size for client in slow if (size := client.held_bytes())}
        total = sum(held.values())
        largest_first = sorted(held, key=held.__getitem__, reverse=True)
        for client in largest_first[:-1]:
            if total <= self._settings.max_queue_bytes / 2:
                return
            total -= held[client]
            client.give_up("The body arrives too slowly, and the server needs the room. Send it again, or in parts.")
