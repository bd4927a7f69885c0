"""The parts of a running service, which its routes share."""

from __future__ import annotations

import asyncio

from tabserve.api.catalog import Catalog
from tabserve.api.observers.counters import Counters
from tabserve.api.observers.decisions import DecisionLog, prepare_folder
from tabserve.api.observers.metrics import Metrics
from tabserve.api.observers.observer import Observer
from tabserve.api.prediction.served import Served
from tabserve.api.prediction.workload import Workload
from tabserve.api.settings import Settings
from tabserve.store.stored import StoredPredictor

_STARTED = ("started",)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.metrics = Metrics(Counters(settings.metrics_folder))
        if settings.decision_log:
            prepare_folder(settings.decision_log)
        self.decisions = DecisionLog(settings.decision_log) if settings.decision_log else None
        self.workload = Workload(settings)
        self.catalog = Catalog(settings.store(), self._serve)
        self.catalog.refresh()

    def _serve(self, model: StoredPredictor) -> Served:
        return Served(model, Observer(model, self.metrics, self.decisions))

    async def is_ready(self) -> bool:
        return bool(self.catalog.live) and await self.has_started() and await self.can_record()

    async def has_started(self) -> bool:
        """Whether all the models had loaded at some time, here or in a worker that this one joins or replaces."""
        counters = self.metrics.counters
        if self.catalog.has_been_whole:
            counters.cells(_STARTED)
            return True
        return _STARTED in await asyncio.to_thread(counters.totals)

    async def can_record(self) -> bool:
        """Whether the decision log, if there is one, would take a line now."""
        return self.decisions is None or await asyncio.to_thread(self.decisions.is_writable)
