"""The models being served, kept in step with the models folder."""

from __future__ import annotations

import asyncio
import re
import threading
import time
import weakref
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from tabserve.api.logs import crash_details, log
from tabserve.api.prediction.served import Served
from tabserve.common.errors import BundleError, NotFound, TabserveError, shorten
from tabserve.store.canary import Canary
from tabserve.store.folder import Store, unknown_model
from tabserve.store.stored import StoredPredictor

_POLL_SECONDS = 0.5
_RETRY_POLLS = 10
_PINNED_VERSIONS = 16

Value = TypeVar("Value")
Stamp = frozenset[tuple[str, int, int, int]]
"""Changes whenever a file of a version does. It is empty for a version that has been deleted."""


class Catalog:
    """The folder is polled, because file events do not cross network and container mounts.

    What is gone from the folder stops answering, whatever the cause, so a running replica agrees with a new one.
    `live`, `canaries` and `failures` are replaced whole, never edited, so requests read them without a lock.
    """

    def __init__(self, store: Store, serve: Callable[[StoredPredictor], Served]) -> None:
        self.store = store
        self.live: dict[str, Served] = {}
        self.canaries: dict[str, tuple[Canary, Served]] = {}
        self.failures: dict[str, str] = {}
        self.has_been_whole = False
        """Whether all the models, at some time, had loaded."""
        self.is_watching = False
        self._serve = serve
        self._polls = 0
        self._seen: dict[str, object] = {}
        self._stamps: dict[str, dict[int, Stamp | None]] = {}
        self._load_once = lru_cache(_PINNED_VERSIONS)(lambda name, version, stamp: self._load(name, version))

    def models(self) -> list[StoredPredictor]:
        return [served.model for _, served in sorted(self.live.items())]

    def names(self) -> list[str]:
        return sorted(self.live.keys() | self.failures.keys())

    def unavailable(self) -> set[str]:
        """The models that should be live, and have no version to answer with."""
        return self.failures.keys() - self.live.keys()

    def live_version(self, name: str) -> Served:
        if served := self.live.get(name):
            return served
        if failure := self.failures.get(name):
            raise BundleError(failure)
        raise unknown_model(name, self.names())

    async def get(self, name: str, version: int | str | None = None) -> Served:
        if version is None:
            return self.live_version(name)
        if served := self._versions_in_service(name).get(str(version)):
            return served
        if not re.fullmatch("[0-9]{1,9}", str(version)):
            raise NotFound(f"There is no version '{shorten(str(version))}': versions are numbered from 1.")
        return await asyncio.to_thread(self._pinned, name, int(version))

    def start_watching(self) -> None:
        self.is_watching = True
        threading.Thread(target=_watch, args=[weakref.ref(self)], name="models", daemon=True).start()

    def refresh(self) -> None:
        self._polls += 1
        for name in sorted({*self.store.names(), *self._seen}):
            self._follow_current(name)
            kept = self.live.get(name)
            if kept and self._is_gone(kept.model):
                self._withdraw(name)
        if self.live and not self.failures:
            self.has_been_whole = True

    def _is_gone(self, model: StoredPredictor) -> bool:
        """Itself, or a version that it pins."""
        return any(self._stamp(*needed) == frozenset() for needed in [(model.name, model.version), *model.uses])

    def _versions_in_service(self, name: str) -> dict[str, Served]:
        _, canary = self.canaries.get(name, (None, None))
        return {str(served.model.version): served for served in (self.live.get(name), canary) if served}

    def _follow_current(self, name: str) -> None:
        try:
            version, canary = self.store.in_service(name)
        except BundleError as error:
            self._seen[name] = None
            self._fail(name, error)
            return
        if version is None:
            self._withdraw(name)
            self.failures = _without(self.failures, name)
            self._seen.pop(name, None)
            return

        wanted = [version, canary.version] if canary else [version]
        stamps = {number: self._stamp(name, number) for number in wanted}
        state = (version, canary, stamps)
        # A failure is tried again now and then even if no file changed: the volume may have been at fault.
        retry = name in self.failures and self._polls % _RETRY_POLLS == 0
        if self._seen.get(name) == state and not retry:
            return
        self._seen[name] = state
        try:
            self._put_in_service(name, version, canary, stamps)
        except TabserveError as error:
            self.canaries = _without(self.canaries, name)
            self._fail(name, error)
            return
        self.failures = _without(self.failures, name)

    def _put_in_service(self, name: str, version: int, canary: Canary | None, stamps: dict[int, Stamp | None]) -> None:
        loaded = self._versions_in_service(name)
        loaded_stamps = self._stamps.setdefault(name, {})

        def load_if_changed(number: int) -> Served:
            served = loaded.get(str(number))
            if served is None or loaded_stamps[number] != stamps[number]:
                served = self._load(name, number)
                loaded_stamps[number] = stamps[number]
                log("info", "model loaded", model=name, version=number)
            return served

        self.live = self.live | {name: load_if_changed(version)}
        if canary:
            self.canaries = self.canaries | {name: (canary, load_if_changed(canary.version))}
            log("info", "canary set", model=name, version=canary.version, share=canary.share)
        elif name in self.canaries:
            self.canaries = _without(self.canaries, name)
            log("info", "canary ended", model=name)

    def _fail(self, name: str, error: TabserveError) -> None:
        reason = str(error)
        if self.failures.get(name) != reason:
            kept = self.live.get(name)
            log("error", "model refused", model=name, reason=reason, serving=kept and kept.model.version)
            self.failures = self.failures | {name: reason}

    def _withdraw(self, name: str) -> None:
        if name in self.live:
            self.canaries = _without(self.canaries, name)
            self.live = _without(self.live, name)
            log("info", "model removed", model=name)

    def _pinned(self, name: str, version: int) -> Served:
        return self._load_once(name, version, self._stamp(name, version))

    def _load(self, name: str, version: int) -> Served:
        predictor = self.store.load_predictor(name, version)
        predictor.drop_stored_files()
        return self._serve(predictor)

    def _stamp(self, name: str, version: int) -> Stamp | None:
        """None where the volume fails to say."""
        try:
            files = self.store.files(name, version)
        except (FileNotFoundError, NotADirectoryError):
            return frozenset()
        except OSError:
            return None
        try:
            stats = {str(file): file.stat() for file in files}
        except OSError:
            return None
        return frozenset((file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats.items())


def _watch(reference: weakref.ref[Catalog]) -> None:
    """Ends when its app is no longer in use."""
    while catalog := reference():
        try:
            catalog.refresh()
        except Exception as error:  # the watcher must outlive any state of the folder
            log("error", "models folder unreadable", **crash_details(error))
        del catalog
        time.sleep(_POLL_SECONDS)


def _without(entries: dict[str, Value], name: str) -> dict[str, Value]:
    return {other: value for other, value in entries.items() if other != name}
