"""The large counters of a version's traffic, which are freed when the version is no longer served."""

from __future__ import annotations

import hashlib
import secrets
import weakref
from contextlib import suppress
from pathlib import Path

import numpy as np
import orjson

from tabserve.api.observers.counters import CELL_BYTES, Counts, Key, new_page


class Records:
    """Each worker has its own under a key. With several workers it is a file in the folder that they share."""

    def __init__(self, shared_folder: Path | None, key: Key, size: int) -> None:
        self._folder = shared_folder
        self._prefix = "traffic-" + hashlib.blake2b(orjson.dumps(key), digest_size=12).hexdigest()
        self._bytes = size * CELL_BYTES
        self._private: memoryview | None = None

    def open_own(self) -> memoryview:
        """This worker's cells, to add to. Call it once."""
        path = self._folder and self._folder / f"{self._prefix}-{secrets.token_hex(8)}"
        page, is_shared = new_page(path, self._bytes)
        if path:
            # Not at exit: what a worker counted stays for the one that replaces it.
            weakref.finalize(self, _remove, path).atexit = False
        if not is_shared:
            self._private = page
        return page.cast("q")

    def read(self) -> list[Counts]:
        """Those of all workers, past ones included."""
        pages = [] if self._private is None else [bytes(self._private)]
        for path in self._folder.glob(f"{self._prefix}-*") if self._folder else ():
            with suppress(FileNotFoundError):
                pages.append(path.read_bytes())
        return [np.frombuffer(page, np.int64) for page in pages if len(page) == self._bytes]  # or it is being made


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
