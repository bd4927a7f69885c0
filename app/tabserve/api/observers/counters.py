"""Counters that cost one addition, and that any worker can total.

prometheus_client's own cost a tenth of a request, and with several workers a full disk kills the process.
"""

from __future__ import annotations

import mmap
import secrets
import struct
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import orjson
from numpy.typing import NDArray

from tabserve.api.logs import log

Key = tuple[str, ...]
Counts = NDArray[np.int64]

_PAGE = "page-"
_PAGE_BYTES = 64 * 1024
CELL_BYTES = 8
_HEADER = struct.Struct("<II")  # a record is the sizes of its key and of its cells, the key as JSON, and the cells


class Counters:
    """Records are laid end to end in pages. With several workers each page is a file in a folder that they share."""

    def __init__(self, shared_folder: Path | None) -> None:
        self.folder = shared_folder
        self._cells: dict[Key, memoryview] = {}
        self._private_pages: list[memoryview] = []
        self._room = memoryview(b"")
        self._lock = threading.Lock()

    def cells(self, key: Key, size: int = 1) -> memoryview:
        """This worker's counters under that key, to add to."""
        with self._lock:
            if key not in self._cells:
                self._cells[key] = self._allocate(key, size)
            return self._cells[key]

    def totals(self) -> dict[Key, Counts]:
        """The sums over all workers, past ones included."""
        pages = [bytes(page) for page in self._private_pages]
        for path in self.folder.glob(f"{_PAGE}*") if self.folder else ():
            with suppress(FileNotFoundError):
                pages.append(path.read_bytes())
        totals: dict[Key, Counts] = {}
        for page in pages:
            for key, counts in _records(page):
                totals[key] = totals.get(key, 0) + counts
        return totals

    def _allocate(self, key: Key, size: int) -> memoryview:
        name = orjson.dumps(key)
        name += b" " * (-len(name) % CELL_BYTES)
        start = _HEADER.size + len(name)
        end = start + size * CELL_BYTES
        if len(self._room) < end:
            self._room = self._new_page(max(end, _PAGE_BYTES))
        record, self._room = self._room[:end], self._room[end:]
        record[_HEADER.size : start] = name
        record[: _HEADER.size] = _HEADER.pack(len(name), size)  # last, since another worker may be reading
        return record[start:].cast("q")

    def _new_page(self, size: int) -> memoryview:
        page, is_shared = new_page(self.folder and self.folder / f"{_PAGE}{secrets.token_hex(8)}", size)
        if not is_shared:
            self._private_pages.append(page)
        return page


def new_page(path: Path | None, size: int) -> tuple[memoryview, bool]:
    """Zeros, and whether they are in that file, where other workers can read them."""
    if path:
        try:
            return _mapped_file(path, size), True
        except OSError as error:
            log("error", "metrics not shared between workers", reason=error.strerror)
    return memoryview(mmap.mmap(-1, size, access=mmap.ACCESS_COPY)), False  # what is never written takes no memory


def _mapped_file(path: Path, size: int) -> memoryview:
    """Written out in full first: touching a mapped hole on a full disk is fatal."""
    with path.open("w+b") as file:
        file.write(bytes(size))
        file.flush()
        return memoryview(mmap.mmap(file.fileno(), size))


def _records(page: bytes) -> Iterator[tuple[Key, Counts]]:
    position = 0
    while position + _HEADER.size <= len(page):
        name_bytes, size = _HEADER.unpack_from(page, position)
        if not name_bytes:
            return
        start = position + _HEADER.size + name_bytes
        name = page[position + _HEADER.size : start]
        yield tuple(orjson.loads(name)), np.frombuffer(page, np.int64, size, start)
        position = start + size * CELL_BYTES
