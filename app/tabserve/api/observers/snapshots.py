"""Running totals that remember what they were: closely for the latest rows, and ever more coarsely before.

So any worker can tell what all of them counted lately, in a fixed amount of memory.
"""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from tabserve.api.observers.counters import Counts

_STRETCH_ROWS = 25
_STRETCH_SECONDS = 60
_SLOTS, _LEVELS, _COARSER = 20, 8, 4  # a level keeps its latest snapshots, of every fourth that the one below gets
_NUMBER, _TIME, _HEAD = 0, 1, 2  # a snapshot is its number, its time in milliseconds, and the totals
_CURRENT, _FIRST, _RINGS = 0, 1, 2  # a record is the running totals, the first snapshot, and a ring for each level
_LINES = _RINGS + _LEVELS * _SLOTS


def record_size(width: int) -> int:
    return _LINES * (_HEAD + width)


class Recorder:
    """Writes one worker's record. One thread at a time."""

    def __init__(self, cells: memoryview) -> None:
        self._lines = np.asarray(cells).reshape(_LINES, -1)
        self.totals = cells[_HEAD : self._lines.shape[1]]
        """To add to, after `begin`."""
        self._rows = 0
        self._due = 0.0

    def begin(self, rows: int) -> None:
        """These many rows are about to be counted. They may start a new stretch, but are never parted."""
        now = time.time()
        self._rows += rows
        if self._rows > _STRETCH_ROWS or now >= self._due:
            self._snapshot(now)
            self._rows = rows
            self._due = now + _STRETCH_SECONDS

    def _snapshot(self, now: float) -> None:
        current = self._lines[_CURRENT]
        turn = int(current[_NUMBER]) + 1
        current[_NUMBER] = turn
        current[_TIME] = int(now * 1000)
        if turn == 1:
            self._lines[_FIRST] = current
        for level in range(_LEVELS):
            self._lines[_RINGS + level * _SLOTS + turn % _SLOTS] = current
            turn, rest = divmod(turn, _COARSER)
            if rest:
                return


@dataclass(frozen=True)
class Stretches:
    """What was counted between snapshots, by all workers, the latest first."""

    starts: Counts
    """`[stretches]`, in milliseconds since 1970."""
    counts: Counts
    """`[stretches, width]`."""

    @classmethod
    def of(cls, records: Iterable[Counts], width: int) -> Stretches:
        starts = [np.empty(0, np.int64)]
        counts = [np.empty((0, width), np.int64)]
        for record in records:
            current, snapshots = _read(record)
            totals = np.concatenate([snapshots, [current]])[:, _HEAD:]
            starts.append(snapshots[:, _TIME])
            counts.append(np.diff(totals, axis=0).clip(0))  # its worker may be in the middle of a snapshot
        every_start = np.concatenate(starts)
        order = every_start.argsort(kind="stable")[::-1]
        return cls(every_start[order], np.concatenate(counts)[order])


def running_totals(records: Iterable[Counts], width: int) -> Counts:
    totals = np.zeros(width, np.int64)
    for record in records:
        totals += record[_HEAD : _HEAD + width]
    return totals


def _read(record: Counts) -> tuple[Counts, Counts]:
    """The running totals, and the snapshots in order."""
    lines = record.reshape(_LINES, -1)
    kept = lines[_FIRST:]
    numbers, positions = np.unique(kept[:, _NUMBER], return_index=True)
    return lines[_CURRENT], kept[positions[numbers > 0]]
