"""Rows shared out by their id, so that repeats can be dropped and outcomes joined a small part at a time."""

from __future__ import annotations

from contextlib import ExitStack
from tempfile import SpooledTemporaryFile

import polars as pl

_BYTES_IN_MEMORY = 128 * 2**20
_HELD_ROWS = 200_000


def key_of(ids: pl.Expr) -> pl.Expr:
    """The same for an id however a file spelt it: with spaces around it, or as the decimal 17.0. Null for a blank."""
    ids = ids.str.strip_chars().str.replace(r"\.0+$", "")
    return pl.when(ids != "").then(ids.hash())


class Parts:
    """Past a fixed size they move to nameless temporary files. They hold no id, only its hash as the column `key`."""

    def __init__(self, count: int, files: ExitStack) -> None:
        self._files = [files.enter_context(SpooledTemporaryFile(_BYTES_IN_MEMORY // count)) for _ in range(count)]  # noqa: SIM115
        self._sizes: list[list[int]] = [[] for _ in range(count)]
        self._held: list[pl.DataFrame] = []
        self._empty = pl.DataFrame()

    def __len__(self) -> int:
        return len(self._files)

    def add(self, rows: pl.DataFrame) -> None:
        self._empty = pl.DataFrame(schema=rows.schema)
        self._held.append(rows)
        if sum(map(len, self._held)) >= _HELD_ROWS:
            self._share_out()

    def read(self, part: int) -> pl.DataFrame:
        """Its rows, in the order in which they were added."""
        self._share_out()
        file = self._files[part]
        file.seek(0)
        frames = [pl.read_ipc_stream(file.read(size)) for size in self._sizes[part]]
        return pl.concat([self._empty, *frames], rechunk=True)

    def take(self, part: int) -> pl.DataFrame:
        """Reads it for the last time."""
        with self._files[part]:
            return self.read(part)

    def _share_out(self) -> None:
        if not self._held:
            return
        rows = pl.concat(self._held, rechunk=True).with_columns(part=pl.col("key") % len(self))
        self._held = []
        for (part,), own in rows.partition_by("part", as_dict=True, include_key=False).items():
            content = own.write_ipc_stream(None, compression="lz4").getvalue()
            self._sizes[part].append(self._files[part].write(content))
