"""The bytes of a table, which can be read more than once."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

from tabserve.common.errors import TooLarge
from tabserve.tables.options import TableError


@dataclass(frozen=True)
class Source:
    name: str
    content: Path | bytes
    max_bytes: int | None = None
    """A limit on what compressed content may expand to."""

    @classmethod
    def from_path(cls, path: Path) -> Source:
        if not path.exists():
            raise TableError(f"The file '{path}' does not exist.")
        if path.is_dir():
            raise TableError(f"'{path}' is a folder, not a table.")
        return cls(path.name, path if path.is_file() else path.read_bytes())  # a pipe can be read only once

    def raw(self) -> IO[bytes]:
        return self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content, with gzip undone."""
        with self.raw() as file:
            compressed = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if compressed else file
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise TableError(f"'{self.name}' is a damaged gzip file ({error}).") from None

    def check_size(self, size: int, allowance: int = 1) -> None:
        if self.max_bytes is not None and size > self.max_bytes * allowance:
            limit = self.max_bytes * allowance / 2**20
            raise TooLarge(f"'{self.name}' expands to more than {limit:g} MB. Score it with 'tabserve predict'.")
