"""Keeping slow work off the event loop, and refusing it when too much is waiting."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar, get_args

from tabserve.api.errors import Busy
from tabserve.api.settings import MEGABYTE, Settings

Lane = Literal["quick", "batches", "reasons"]
"""Each has one thread, so that a long job holds up only its own kind."""

INLINE_BYTES = 256 * 1024
_INLINE_COST = 20_000_000  # multiply-adds: a few milliseconds, which is less than handing over would delay
_QUICK_COST = 2_000_000_000
_CELL_COST = 1000  # what checking one cell is worth in multiply-adds

Result = TypeVar("Result")


def lane_for(rows: int, parameters: int, fields: int, explain: bool) -> Lane | None:
    """None means that the work is small enough for the event loop."""
    if explain:
        return "quick" if rows == 1 else "reasons"
    cost = rows * (parameters + _CELL_COST * fields)
    return None if cost <= _INLINE_COST else "quick" if cost <= _QUICK_COST else "batches"


class Workload:
    def __init__(self, settings: Settings) -> None:
        self.max_bytes = settings.max_queue_mb * MEGABYTE
        self.held_bytes = 0
        self._max_jobs = settings.max_queue_jobs
        self._jobs: Counter[Lane] = Counter()
        self._lanes = {lane: ThreadPoolExecutor(1, thread_name_prefix=lane) for lane in get_args(Lane)}

    async def run(self, lane: Lane | None, job: Callable[[], Result]) -> Result:
        if lane is None:
            return job()
        # Quick jobs take milliseconds, so many more of them make the same wait.
        if self._jobs[lane] >= self._max_jobs * (8 if lane == "quick" else 1):
            raise Busy("The server has too many requests of this kind waiting. Try again shortly.")
        self._jobs[lane] += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._lanes[lane], job)
        finally:
            self._jobs[lane] -= 1


class Claim:
    """One request's share of the bodies held in memory."""

    __slots__ = ("_bytes", "_workload")

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._bytes = 0

    def add(self, size: int) -> None:
        workload = self._workload
        self._bytes += size
        workload.held_bytes += size
        # Small requests always get in, and so does one large request on its own.
        if workload.held_bytes > workload.max_bytes and INLINE_BYTES < self._bytes < workload.held_bytes:
            raise Busy("The server has too much work queued. Try again shortly.")

    def release(self) -> None:
        self._workload.held_bytes -= self._bytes
