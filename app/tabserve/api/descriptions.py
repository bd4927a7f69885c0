"""What the GET routes say of a model. The API docs show the same as their examples."""

from __future__ import annotations

from typing import Any

from tabserve.api.observers.drift import Drift
from tabserve.api.prediction.served import Served
from tabserve.api.service import Service
from tabserve.families.metrics import METRIC_NAMES
from tabserve.store.stored import StoredModel

Description = dict[str, Any]


def summary(model: StoredModel, service: Service) -> Description:
    manifest = model.manifest
    metric = manifest.evaluation.metric
    score = manifest.evaluation.scores[metric]
    return {
        "name": model.name,
        "status": "ready",
        "version": model.version,
        "canary": _canary(model.name, service),
        "title": manifest.title,
        "description": manifest.description,
        "task": model.family.task,
        "score": {"metric": metric, "label": METRIC_NAMES[metric], **score.model_dump()},
    }


def details(model: StoredModel, service: Service) -> Description:
    """Reads the store, so it belongs in a thread."""
    manifest = model.manifest
    store = service.catalog.store
    typical = zip(model.inputs, manifest.baseline, strict=True)
    return {
        **summary(model, service),
        "fields": _fields(model),
        "target": manifest.target.model_dump() | {"task": model.family.task},
        **manifest.model_dump(include={"evaluation", "table", "training"}),
        "blend": [component.model_dump(include={"learner", "weight"}) for component in manifest.pipeline.blend],
        "example": model.example,
        "baseline": {field.name: field.show(value) for field, value in typical},
        "versions": store.versions(model.name),
        "history": [event.model_dump() for event in store.history(model.name)],
        "needs_key": bool(service.settings.api_keys),
    }


def _canary(name: str, service: Service) -> Description | None:
    canary, _ = service.catalog.canaries.get(name, (None, None))
    return canary.model_dump(include={"version", "share"}) if canary else None


def _fields(model: StoredModel) -> list[Description]:
    described = {}
    for field in model.fields:
        described[field.name] = field.model_dump() | {"required": field.required, "accepts": field.accepts}
    for field, bins in zip(model.inputs, model.manifest.input_distributions, strict=True):
        described[field.name]["distribution"] = bins.model_dump(include={"edges", "counts"})
    return list(described.values())


def traffic(served: Served) -> Description:
    counted = served.observer.traffic
    return Drift(counted, counted.records()).report()
