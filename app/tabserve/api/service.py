"""The parts of a running service, which its routes share."""

from __future__ import annotations

import asyncio
from pathlib import Path

from tabserve.api.catalog import Catalog
from tabserve.api.observers.decisions import DecisionLog
from tabserve.api.observers.metrics import Metrics
from tabserve.api.observers.observer import Observer
from tabserve.api.observers.tallies import Tallies
from tabserve.api.scoring.served import Served
from tabserve.api.scoring.workload import Workload
from tabserve.api.settings import Settings
from tabserve.store.folder import Store
from tabserve.store.stored import StoredModel


class Service:
    def __init__(self, settings: Settings, shared_folder: Path | None) -> None:
        """Several workers add up their counts through `shared_folder`."""
        self.settings = settings
        self.metrics = Metrics(Tallies(shared_folder))
        self.decisions = DecisionLog(settings.decision_log) if settings.decision_log else None
        self.workload = Workload(settings)
        self.catalog = Catalog(Store(settings.models), self._serve)

    def _serve(self, model: StoredModel) -> Served:
        return Served(model, Observer(model, self.metrics, self.decisions))

    async def can_record(self) -> bool:
        """Whether the decision log, if there is one, would take a line now."""
        return self.decisions is None or await asyncio.to_thread(self.decisions.is_writable)
