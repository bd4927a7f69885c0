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

from tabserve.common.errors import TabserveError, TooLarge
from tabserve.common.names import natural_order
from tabserve.tables.options import TableError

_SAMPLED_BYTES = 2**20
_PART_SUFFIXES = (".parquet", ".parq", ".pq", ".pqt", "")
_CODEC_SUFFIXES = (".gz", ".gzip", ".snappy", ".zst", ".zstd", ".lz4", ".br", ".brotli")
# What marks a folder whose own records say which of its files and rows still count.
_VERSIONED = {"Delta": "_delta_log", "Iceberg": "metadata/*.metadata.json*", "Hudi": ".hoodie"}


@dataclass(frozen=True)
class Source:
    name: str
    content: Path | bytes
    """A file, a folder of Parquet parts, or an upload."""
    max_bytes: int | None = None
    """A limit on what compressed content may expand to."""

    @classmethod
    def from_path(cls, path: Path) -> Source:
        if not path.exists():
            raise TableError(f"The file '{path}' does not exist.")
        if not (path.is_file() or path.is_dir()):
            return cls(path.name, path.read_bytes())  # a pipe can be read only once
        if path.is_dir() and (kind := _versioned_kind(path)):
            raise TableError(
                f"'{path}' holds the files of a table in the {kind} format, which include rows since changed "
                "or deleted. Export the table as plain Parquet."
            )
        source = cls(path.name, path)
        if not source.parts():
            raise TableError(f"'{path}' is a folder with no Parquet files, not a table.")
        return source

    @property
    def folder(self) -> Path | None:
        return self.content if isinstance(self.content, Path) and self.content.is_dir() else None

    def parts(self) -> list[Source]:
        """A folder's Parquet files in order, each named by its path within it; otherwise this source alone."""
        if self.folder is None:
            return [self]
        return [Source(path.as_posix(), self.folder / path) for path in _files(self.folder) if _is_part(path)]

    def other_files(self) -> list[str]:
        """Those of a folder that are not named as Parquet."""
        paths = _files(self.folder) if self.folder else []
        return [path.as_posix() for path in paths if not _is_part(path)]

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

    def rough_lines(self) -> int:
        """As many as if the whole were like its start."""
        size = self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)
        with self.open() as file:
            lines = file.read(_SAMPLED_BYTES).count(b"\n") + 1
            raw = cast(IO[bytes], file.fileobj) if isinstance(file, gzip.GzipFile) else file
            return lines * size // max(raw.tell(), 1)

    def check_size(self, size: int, allowance: int = 1) -> None:
        if self.max_bytes is not None and size > self.max_bytes * allowance:
            raise self.too_large(allowance)

    def check_expansion(self) -> None:
        """Refuse gzip that holds more than the limit, without keeping any of it."""
        if self.max_bytes is not None:
            with self.open() as file:
                while file.read(2**20):
                    self.check_size(file.tell())

    def too_large(self, allowance: int) -> TooLarge:
        limit = (self.max_bytes or 0) * allowance / 2**20
        return TooLarge(f"'{self.name}' expands to more than {limit:g} MB. Score it with 'tabserve predict'.")

    @contextmanager
    def read_as(self, kind: str, failure: type[BaseException] = Exception) -> Iterator[None]:
        """A damaged file can fail anywhere inside its library, with any exception."""
        try:
            yield
        except TabserveError:
            raise
        except (Exception, failure) as error:
            cause = str(error).partition("\n")[0]
            raise TableError(f"'{self.name}' cannot be read as {kind} ({cause}).") from None


def _files(folder: Path) -> list[Path]:
    """Writers keep markers and checksums beside the parts, under names such as _SUCCESS and .part-0.crc."""
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    visible = []
    for path in paths:
        if not any(name.startswith(("_", ".")) for name in path.parts):
            visible.append(path)
    return sorted(visible, key=lambda path: natural_order(path.as_posix()))


def _is_part(path: Path) -> bool:
    if path.suffix.lower() in _CODEC_SUFFIXES:
        path = path.with_suffix("")
    return path.suffix.lower() in _PART_SUFFIXES


def _versioned_kind(folder: Path) -> str | None:
    """The format of such a table, if the folder holds one or is a part of one."""
    root = folder.resolve()
    while "=" in root.name:
        root = root.parent
    roots = [root, root.parent] if root.name == "data" else [root]  # where Iceberg keeps its parts
    for kind, mark in _VERSIONED.items():
        if any(folder.rglob(mark)) or any(any(root.glob(mark)) for root in roots):
            return kind
    return None
