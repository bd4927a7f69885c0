"""The models being served, kept in step with the models folder."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from tabserve.api.logs import crash_details, log
from tabserve.api.observers.meter import LiveModels, Meter
from tabserve.api.observers.metrics import Metrics
from tabserve.api.scoring.gathering import Gathering
from tabserve.common.errors import BundleError, NotFound, TabserveError, shorten
from tabserve.store.folder import Store, unknown_model
from tabserve.store.stored import StoredModel

_PINNED_VERSIONS = 16
_RETRY_POLLS = 10


@dataclass(frozen=True, slots=True)
class Served:
    model: StoredModel
    meter: Meter
    gathering: Gathering


class Catalog:
    """The folder is polled, because file events do not cross network and container mounts.

    `live` and `failures` are replaced whole, never edited, so requests read them without a lock.
    """

    def __init__(self, store: Store, metrics: Metrics) -> None:
        self.store = store
        self.live: dict[str, Served] = {}
        self.failures: dict[str, str] = {}
        self._metrics = metrics
        self._polls = 0
        self._seen: dict[str, object] = {}
        self._pinned = lru_cache(_PINNED_VERSIONS)(lambda name, version, stamp: self._load(name, version))
        metrics.registry.register(
            LiveModels(lambda: [served.meter for served in self.live.values()], lambda: self.failures)
        )

    def models(self) -> list[StoredModel]:
        return [served.model for _, served in sorted(self.live.items())]

    def names(self) -> list[str]:
        return sorted(self.live.keys() | self.failures.keys())

    async def get(self, name: str, version: int | str | None = None) -> Served:
        served = self.live.get(name)
        if served and (version is None or str(version) == str(served.model.version)):
            return served
        if version is None:
            if failure := self.failures.get(name):
                raise BundleError(failure)
            raise unknown_model(name, self.names())
        if not re.fullmatch("[0-9]{1,9}", str(version)):
            raise NotFound(f"There is no version '{shorten(str(version))}': versions are numbered from 1.")
        return await asyncio.to_thread(lambda: self._pinned(name, int(version), self._stamp(name, int(version))))

    async def watch(self, interval: float) -> None:
        while True:
            await asyncio.sleep(interval)
            try:
                await asyncio.to_thread(self.refresh)
            except Exception as error:  # the watcher must outlive any state of the folder
                log("error", "models folder unreadable", **crash_details(error))

    def refresh(self) -> None:
        self._polls += 1
        names = self.store.names()
        for name in names:
            self._refresh(name)
        for name in self._seen.keys() - names:
            # An empty or absent root is more likely a lost mount than a wish to serve nothing.
            if names and not self.store.folder(name).exists():
                self.live = {other: served for other, served in self.live.items() if other != name}
                self._set_failure(name, None)
                del self._seen[name]
                log("info", "model removed", model=name)

    def _refresh(self, name: str) -> None:
        try:
            version = self.store.current(name)
            state: object = version and (version, self._stamp(name, version))
        except BundleError as error:
            version, state = None, str(error)
        if state is None:  # nothing is meant to be live, so nothing has failed
            self._seen[name] = None
            self._set_failure(name, None)
            return
        # A failure is tried again now and then even if no file changed: the volume may have been at fault.
        retry = name in self.failures and self._polls % _RETRY_POLLS == 0
        if self._seen.get(name) == state and not retry:
            return
        self._seen[name] = state
        try:
            served = self._load(name, version)
        except TabserveError as error:
            kept = self.live.get(name)
            if self.failures.get(name) != str(error):
                log("error", "model refused", model=name, reason=str(error), serving=kept and kept.model.version)
            self._set_failure(name, str(error))
        else:
            self.live = self.live | {name: served}
            self._set_failure(name, None)
            log("info", "model loaded", model=name, version=served.model.version)

    def _set_failure(self, name: str, reason: str | None) -> None:
        others = {other: text for other, text in self.failures.items() if other != name}
        self.failures = others if reason is None else others | {name: reason}

    def _load(self, name: str, version: int | None) -> Served:
        model = self.store.load(name, version)
        meter = Meter(self._metrics, model)
        return Served(model, meter, Gathering(meter))

    def _stamp(self, name: str, version: int) -> object:
        """Changes whenever a file of the version does, so that one still being copied is tried again."""
        with suppress(OSError):
            stats = [(path.name, path.stat()) for path in self.store.version_folder(name, version).iterdir()]
            return frozenset((file, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in stats)
        return None
