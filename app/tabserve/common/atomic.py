"""Replacing a file so that a reader, or a crash, sees the old content or the new and nothing between.

On Linux the new content has no name until it is whole, so even SIGKILL leaves nothing. Elsewhere a killed writer
leaves a hidden file, which the next writer in that folder removes.
"""

from __future__ import annotations

import os
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_PENDING = ".tabserve-{}.tmp"
_DESCRIPTORS = Path("/proc/self/fd")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file takes what was written, and keeps its permissions, only if the block ends without an error."""
    _sweep(path.parent)
    pending = path.with_name(_PENDING.format(uuid.uuid4().hex))
    unnamed = _open_unnamed(path.parent)
    try:
        with unnamed or _open_named(pending) as file:
            content = _DESCRIPTORS / str(file.fileno()) if unnamed else pending
            if path.exists():
                shutil.copymode(path, content)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:
                # Only with a descriptor does Python call linkat, which can follow the link in /proc.
                os.link(content, pending, src_dir_fd=file.fileno())
            if sys.platform == "win32":  # it cannot rename an open file
                file.close()
            pending.replace(path)
    finally:
        pending.unlink(missing_ok=True)


def replace(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def _open_unnamed(folder: Path) -> IO[bytes] | None:
    """None where the system or the volume has no such files."""
    if not hasattr(os, "O_TMPFILE") or not _DESCRIPTORS.is_dir():
        return None
    try:
        descriptor = os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except OSError:
        return None
    file = os.fdopen(descriptor, "wb")
    _claim(file)
    return file


def _open_named(pending: Path) -> IO[bytes]:
    while True:
        file = pending.open("xb")
        _claim(file)
        if pending.exists():  # else it was swept in the moment before the claim
            return file
        file.close()


def _claim(file: IO[bytes]) -> None:
    """Keep sweepers off while this process has the file open, as Windows does unasked."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # a volume without locks is never swept either
            fcntl.flock(file, fcntl.LOCK_EX)


def _sweep(folder: Path) -> None:
    for pending in folder.glob(_PENDING.format("*")):
        with suppress(OSError):  # its writer is alive, or another user
            _remove_unclaimed(pending)


def _remove_unclaimed(pending: Path) -> None:
    if sys.platform == "win32":
        pending.unlink()
    else:
        import fcntl

        with pending.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            pending.unlink()
