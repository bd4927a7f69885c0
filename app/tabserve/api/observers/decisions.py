"""The files of the decision log: each worker's own, which only their owner can read.

A worker starts a new file each day, and whenever its file has been moved or deleted.
"""

from __future__ import annotations

import io
import os
import secrets
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date
from pathlib import Path

from tabserve.api.errors import Unrecorded
from tabserve.api.logs import log
from tabserve.common.errors import TabserveError

_PROBE = bytes(4096)
_TRIES = 3


def prepare_folder(folder: Path) -> None:
    try:
        _probe(folder, 0)
    except OSError as error:
        raise TabserveError(f"The decision log cannot be written in '{folder}': {error.strerror}.") from None


class DecisionLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: io.FileIO | None = None
        self._day: date | None = None
        self._size = 0
        self._inode = 0
        self._deletions = 0
        self._is_failing = False
        self._lock = threading.Lock()

    def append(self, day: date, blocks: Callable[[], Iterable[bytes]]) -> None:
        """Hand each block of whole lines to the operating system, or raise `Unrecorded`.

        If the file is deleted meanwhile, all the blocks are written again.
        """
        for _ in range(_TRIES):
            if self._append_unless_deleted(day, blocks()):
                return
        raise Unrecorded("The decision log's files are deleted as fast as they are written, so no answer is given.")

    def _append_unless_deleted(self, day: date, blocks: Iterable[bytes]) -> bool:
        """The lock is taken for a block at a time, so that a large batch does not hold up single rows."""
        own_bytes = 0  # how much of the file's end is this request's
        end = deletions = None
        for block in filter(None, blocks):
            with self._lock:
                try:
                    file = self._open(day)
                    if deletions is None:
                        deletions = self._deletions
                    if deletions != self._deletions:
                        return False
                    if end != (file, self._size):
                        own_bytes = 0
                    self._write(file, block, own_bytes)
                except OSError as error:
                    raise self._failure(error) from None
                self._is_failing = False
                if _is_deleted(file):
                    return False
                own_bytes += len(block)
                end = (file, self._size)
        return True

    def is_writable(self) -> bool:
        """Tried afresh, since a server that is not ready gets no request to find out with."""
        try:
            _probe(self._folder, self._size if self._is_failing else 0)
        except OSError:
            return False
        return True

    def _open(self, day: date) -> io.FileIO:
        """A batch begun before midnight takes the new day's file."""
        if self._file and self._day and day <= self._day and self._is_in_place(self._file):
            return self._file
        self._close()
        _make(self._folder)
        # No name is used twice, so that moving this file can never overwrite one that was moved before.
        path = self._folder / f"decisions-{day}-{secrets.token_hex(6)}.jsonl"
        self._file = io.FileIO(os.fspath(path), "a", opener=_open_private)
        self._inode = os.fstat(self._file.fileno()).st_ino
        self._day = day
        self._size = 0
        return self._file

    def _is_in_place(self, file: io.FileIO) -> bool:
        try:
            status = os.stat(file.name)  # noqa: PTH116 (a Path would cost as much again)
        except OSError:
            return False
        self._size = status.st_size
        return status.st_ino == self._inode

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
            if not size:
                self._close()
                Path(str(file.name)).unlink()
        except OSError:
            self._close()  # so that the broken line stays the last of its file

    def _close(self) -> None:
        file, self._file = self._file, None
        if file:
            self._deletions += _is_deleted(file)
            with suppress(OSError):
                file.close()

    def _failure(self, error: OSError) -> Unrecorded:
        if not self._is_failing:
            log("error", "decision log unwritable", reason=error.strerror)
        self._is_failing = True
        return Unrecorded(f"The decision log cannot be written ({error.strerror}), so no answer is given.")


def _is_deleted(file: io.FileIO) -> bool:
    try:
        return not os.fstat(file.fileno()).st_nlink
    except OSError:  # a network volume's way to say so
        return True


def _make(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _probe(folder: Path, offset: int) -> None:
    """Write to a nameless file, as far in as the log has come, since the size of a file may be what is limited."""
    _make(folder)
    with tempfile.TemporaryFile(dir=folder) as file:
        file.seek(offset)
        file.write(_PROBE)
        file.flush()
