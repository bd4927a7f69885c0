"""Replacing a file so that a reader, or a crash, sees the old content or the new and nothing between."""

from __future__ import annotations

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file takes what was written, and keeps its permissions, only if the block ends without an error."""
    pending = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with pending.open("xb") as file:
            if path.exists():
                shutil.copymode(path, pending)
            yield file
            file.flush()
            os.fsync(file.fileno())
        pending.replace(path)
    finally:
        pending.unlink(missing_ok=True)


def replace(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
