"""The files of the decision log: one for each day and worker, which only their owner can read."""

from __future__ import annotations

import io
import os
import secrets
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path

from tabserve.api.errors import Unrecorded
from tabserve.api.logs import log
from tabserve.common.errors import TabserveError

_PROBE = bytes(4096)


def prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _probe(folder, 0)
    except OSError as error:
        raise TabserveError(f"The decision log cannot be written in '{folder}': {error.strerror}.") from None


class DecisionLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._worker = secrets.token_hex(6)
        self._file: io.FileIO | None = None
        self._day: date | None = None
        self._size = 0
        self._is_failing = False
        self._lock = threading.Lock()

    def append(self, day: date, blocks: Iterable[bytes]) -> None:
        """Hand each block of whole lines to the operating system, or raise `Unrecorded`.

        The lock is taken for a block at a time, so that a large batch does not hold up single rows.
        """
        own_bytes = 0  # how much of the file's end is this request's
        end = None
        for block in filter(None, blocks):
            with self._lock:
                try:
                    file = self._open(day)
                    if end != (file, self._size):
                        own_bytes = 0
                    self._write(file, block, own_bytes)
                except OSError as error:
                    raise self._failure(error) from None
                own_bytes += len(block)
                end = (file, self._size)
                self._is_failing = False

    def is_writable(self) -> bool:
        """Tried afresh, since a server that is not ready gets no request to find out with."""
        try:
            _probe(self._folder, self._size if self._is_failing else 0)
        except OSError:
            return False
        return True

    def _open(self, day: date) -> io.FileIO:
        """Lines must not go to a file that has been deleted. A batch begun before midnight takes the new day's."""
        if self._file and self._day and day <= self._day:
            status = os.fstat(self._file.fileno())
            if status.st_nlink:
                self._size = status.st_size
                return self._file
        self._close()
        path = self._folder / f"decisions-{day}-{self._worker}.jsonl"
        self._file = io.FileIO(path, "a", opener=_open_private)
        self._day = day
        self._size = self._file.tell()
        return self._file

    def _write(self, file: io.FileIO, block: bytes, own_bytes: int) -> None:
        rest = memoryview(block)
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            self._cut(file, self._size - own_bytes)
            raise
        self._size += len(block)

    def _cut(self, file: io.FileIO, size: int) -> None:
        """Leave no part of a line, and no empty file, for readers to stumble over."""
        try:
            file.truncate(size)
            self._close()
            if not size:
                Path(str(file.name)).unlink()
        except OSError:
            self._close()
            self._worker = secrets.token_hex(6)  # a new file, so that the broken line stays the last of its own

    def _close(self) -> None:
        file, self._file = self._file, None
        if file:
            with suppress(OSError):
                file.close()

    def _failure(self, error: OSError) -> Unrecorded:
        if not self._is_failing:
            log("error", "decision log unwritable", reason=error.strerror)
        self._is_failing = True
        return Unrecorded(f"The decision log cannot be written ({error.strerror}), so no answer is given.")


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _probe(folder: Path, offset: int) -> None:
    """Write to a nameless file, as far in as the log has come, since the size of a file may be what is limited."""
    with tempfile.TemporaryFile(dir=folder) as file:
        file.seek(offset)
        file.write(_PROBE)
        file.flush()
