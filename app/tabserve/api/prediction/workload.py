"""Keeping slow work off the event loop, and refusing it when too much is waiting."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, TypeVar, get_args

from tabserve.api.errors import Busy
from tabserve.api.settings import Settings
from tabserve.store.stored import StoredPredictor

Lane = Literal["quick", "batches", "reasons"]
"""Each has one thread, so that a long job holds up only its own kind."""

INLINE_BYTES = 256 * 1024
_INLINE_COST = 20_000_000  # multiply-adds: a few milliseconds, which is less than handing over would delay
_QUICK_COST = 2_000_000_000
_CELL_COST = 1000  # what checking or writing one cell is worth in multiply-adds
_QUICK_JOBS = 8  # quick jobs take milliseconds, so this many times more of them make the same wait
_RECHECK_SECONDS = 0.05

Result = TypeVar("Result")


def lane_for(model: StoredPredictor, rows: int, explain: bool) -> Lane | None:
    """None means that the work is small enough for the event loop."""
    if explain:
        return "quick" if rows == 1 else "reasons"
    cells = max(len(model.inputs) + len(model.slots), model.width)
    cost = rows * (model.cost + _CELL_COST * cells)
    if cost <= _INLINE_COST:
        return None
    return "quick" if cost <= _QUICK_COST else "batches"


class _Queue:
    """Jobs wait for the lock and not in the executor, so one whose client leaves is gone at once."""

    def __init__(self, lane: Lane, most_jobs: int) -> None:
        self.room = most_jobs * _QUICK_JOBS if lane == "quick" else most_jobs
        self.turn = asyncio.Lock()
        self.thread = ThreadPoolExecutor(1, thread_name_prefix=lane)


class Workload:
    def __init__(self, settings: Settings) -> None:
        self.body_bytes = 0
        self.max_body_bytes = settings.max_queue_bytes
        self.unsent_bytes = 0
        self._max_unsent_bytes = settings.max_answer_bytes
        self._queues = {lane: _Queue(lane, settings.max_queue_jobs) for lane in get_args(Lane)}

    async def run(self, lane: Lane, job: Callable[[], Result]) -> Result:
        queue = self._queues[lane]
        if not queue.room:
            raise Busy("The server has too many requests of this kind waiting. Try again shortly.")
        queue.room -= 1
        try:
            async with queue.turn:
                while self.unsent_bytes > self._max_unsent_bytes:
                    await asyncio.sleep(_RECHECK_SECONDS)
                return await asyncio.get_running_loop().run_in_executor(queue.thread, job)
        finally:
            queue.room += 1


class Reservation:
    """Memory that a request holds: its body until it is answered, or its answer until that is sent."""

    def __init__(self, workload: Workload) -> None:
        self._workload = workload
        self._body_bytes = 0
        self._answer_bytes = 0

    @property
    def size(self) -> int:
        return self._body_bytes + self._answer_bytes

    def add_body(self, size: int) -> None:
        self._body_bytes += size
        self._workload.body_bytes += size
        self.require_room(0)

    def add_answer(self, size: int) -> None:
        self._answer_bytes += size
        self._workload.unsent_bytes += size

    def require_room(self, more: int) -> None:
        """Small requests always get in, and so does one large request on its own."""
        workload = self._workload
        is_small = self._body_bytes + more <= INLINE_BYTES
        is_alone = workload.body_bytes - self._body_bytes <= INLINE_BYTES
        if not is_small and not is_alone and workload.body_bytes + more > workload.max_body_bytes:
            raise Busy("The server has too much work queued. Try again shortly.")

    def release(self) -> None:
        self._workload.body_bytes -= self._body_bytes
        self._workload.unsent_bytes -= self._answer_bytes
        self._body_bytes = self._answer_bytes = 0
