"""The models folder: immutable numbered versions, and the `current` file that names the live one."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from collections.abc import Mapping
from contextlib import AbstractContextManager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tabserve.common import atomic
from tabserve.common.errors import BundleError, NotFound, TabserveError, listing, shorten
from tabserve.common.names import did_you_mean
from tabserve.store import bundle
from tabserve.store.stored import StoredModel

DEFAULT_FOLDER = Path("models")
_NAME = re.compile(r"\w[\w.-]{0,79}")
_VERSION = re.compile(r"[1-9][0-9]{0,8}")


def examples_folder() -> Path:
    """The four examples: in a checkout its models folder, otherwise the copy that the wheel carries."""
    checkout = Path(__file__).parents[3]
    packaged = find_spec("tabserve_examples")
    if (checkout / "app" / "tabserve").is_dir() or packaged is None or not packaged.submodule_search_locations:
        return checkout / "models"
    return Path(next(iter(packaged.submodule_search_locations)))


def unknown_model(name: str, known: list[str]) -> NotFound:
    others = f"The models are: {listing(known, most=100)}." if known else "There are no models yet."
    return NotFound(f"There is no model '{shorten(name)}'.{did_you_mean(name, known)} {others}")


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    def for_reading(cls, folder: Path | None) -> Store:
        """The folder given, which must exist; else `./models`; else the examples."""
        if folder is None:
            return cls(DEFAULT_FOLDER if DEFAULT_FOLDER.is_dir() else examples_folder())
        if not folder.is_dir():
            raise NotFound(f"The models folder '{folder}' does not exist.")
        return cls(folder)

    def folder(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise NotFound(f"'{shorten(name)}' cannot name a model: use up to 80 letters, digits, '-', '_' and '.'.")
        return self.root / name

    def version_folder(self, name: str, version: int) -> Path:
        return self.folder(name) / "versions" / str(version)

    def names(self) -> list[str]:
        """Every model that has been trained, live or not."""
        folders = (path for path in self.root.glob("*") if _NAME.fullmatch(path.name))
        return sorted(path.name for path in folders if any(os.path.lexists(path / n) for n in ("versions", "current")))

    def versions(self, name: str) -> list[int]:
        stored = (self.folder(name) / "versions").glob("*")
        return sorted(int(path.name) for path in stored if _VERSION.fullmatch(path.name))

    def current(self, name: str) -> int | None:
        try:
            text = (self.folder(name) / "current").read_text("utf-8-sig", errors="replace").strip()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise BundleError(f"The file 'current' of '{name}' cannot be read ({error.strerror}).") from None
        if not _VERSION.fullmatch(text):
            raise BundleError(f"The file 'current' of '{name}' must hold a version number, not '{shorten(text)}'.")
        return int(text)

    def load(self, name: str, version: int | None = None) -> StoredModel:
        self._require(name)
        if version is None:
            version = self.current(name)
            if version is None:
                raise NotFound(f"'{name}' has no live version. See 'tabserve models' and 'tabserve promote'.")
        elif version not in (versions := self.versions(name)):
            raise NotFound(f"'{name}' has no version {version}. Its versions are: {listing(versions)}.")
        try:
            return StoredModel(name, version, bundle.read(self.version_folder(name, version)))
        except BundleError as error:
            raise BundleError(f"Version {version} of '{name}' cannot be used: {error}.") from None

    def add_version(self, name: str, files: Mapping[str, bytes]) -> int:
        """Store a bundle under the next number. It appears whole and checked, or not at all."""
        staging = self.folder(name) / "versions" / f".{uuid.uuid4().hex}"
        staging.mkdir(parents=True)
        try:
            for filename, content in files.items():
                atomic.replace(staging / filename, content)
            try:
                bundle.read(staging)
            except BundleError as error:
                raise BundleError(f"Nothing was published, because {error}.") from None
            with self._lock(name):
                version = max(self.versions(name), default=0) + 1
                staging.rename(self.version_folder(name, version))
            return version
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def promote(self, name: str, version: int, *, force: bool = False, only_if_first: bool = False) -> bool:
        """Make a version live, after checking it. Returns whether it is live now."""
        if not self.load(name, version).manifest.evaluation.beats_constant and not force:
            raise TabserveError(
                f"Version {version} of '{name}' did no better than a constant answer. To serve it anyway, add --force."
            )
        with self._lock(name):
            if only_if_first and (self.folder(name) / "current").exists():
                return False
            before = self._current_if_readable(name)
            if before is not None and before != version:
                self._write(name, "history", [*self._history(name), before])
            self._write(name, "current", [version])
        return True

    def rollback(self, name: str) -> int:
        """Return to the version that was live before this one."""
        self._require(name)
        with self._lock(name):
            live, history = self._current_if_readable(name), self._history(name)
            while history and history[-1] == live:  # left by a promotion that was cut short
                history.pop()
            if not history:
                raise TabserveError(f"'{name}' has no earlier live version to return to.")
            version = self.load(name, history.pop()).version
            self._write(name, "current", [version])
            self._write(name, "history", history)
        return version

    def _require(self, name: str) -> None:
        if name not in (names := self.names()):
            raise unknown_model(name, names)

    def _current_if_readable(self, name: str) -> int | None:
        try:
            return self.current(name)
        except BundleError:
            return None

    def _history(self, name: str) -> list[int]:
        path = self.folder(name) / "history"
        words = path.read_text(errors="replace").split() if path.exists() else []
        return [int(word) for word in words if _VERSION.fullmatch(word)]

    def _write(self, name: str, filename: str, versions: list[int]) -> None:
        lines = "".join(f"{version}\n" for version in versions)
        atomic.replace(self.folder(name) / filename, lines.encode())

    def _lock(self, name: str) -> AbstractContextManager[Any]:
        from filelock import FileLock  # only writers need it

        return FileLock(self.folder(name) / ".lock")
