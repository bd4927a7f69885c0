"""What the GET routes say of a model. The API docs show the same as their examples."""

from __future__ import annotations

from tabserve.api.observers.drift import Drift
from tabserve.api.prediction.served import Served
from tabserve.api.service import Service
from tabserve.store.stored import Description, StoredPredictor


def summary(model: StoredPredictor, service: Service) -> Description:
    return {
        "name": model.name,
        "status": "ready",
        "version": model.version,
        "canary": _canary(model.name, service),
        "title": model.title,
        "description": model.description,
        **model.summary(),
    }


def details(model: StoredPredictor, service: Service) -> Description:
    """Reads the store, so it belongs in a thread."""
    store = service.catalog.store
    return {
        **summary(model, service),
        "fields": _fields(model),
        **model.details(),
        "example": model.example,
        "versions": store.versions(model.name),
        "history": [event.model_dump() for event in store.history(model.name)],
        "needs_key": bool(service.settings.api_keys),
    }


def _canary(name: str, service: Service) -> Description | None:
    canary, _ = service.catalog.canaries.get(name, (None, None))
    return canary.model_dump(include={"version", "share"}) if canary else None


def _fields(model: StoredPredictor) -> list[Description]:
    described = {}
    for field in model.fields:
        listed = field.model_copy(update={"categories": field.listed})
        described[field.name] = listed.model_dump() | {"required": field.required, "accepts": field.accepts}
        if bins := model.distributions.get(field.name):
            described[field.name]["distribution"] = bins.model_dump(include={"edges", "counts"})
    return list(described.values())


def traffic(served: Served) -> Description:
    counted = served.observer.traffic
    return Drift(counted, counted.records()).report()
