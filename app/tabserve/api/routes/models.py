"""The catalogue, reports, drift, probes and metrics."""

from __future__ import annotations

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from tabserve.api.catalog import Served
from tabserve.api.errors import json_response
from tabserve.api.schemas import ERROR_RESPONSES
from tabserve.api.scoring.call import Service
from tabserve.families.metrics import METRIC_NAMES
from tabserve.model import drift
from tabserve.store.stored import StoredModel

_REPORT_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
_FAILURES: dict[int | str, dict[str, Any]] = {status: ERROR_RESPONSES[status] for status in ("404", "422", "503")}


def model_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["Models"])
    catalog = service.catalog

    async def find(model: str, version: Annotated[int | None, Query(ge=1)] = None) -> Served:
        return await catalog.get(model, version)

    found = Depends(find)

    @router.get("/models", summary="List the models")
    async def list_models() -> Response:
        live, failures = catalog.live, catalog.failures
        entries = [
            (_summary(live[name].model) if name in live else {"name": name, "status": "unavailable"})
            | ({"error": failures[name]} if name in failures else {})
            for name in sorted(live.keys() | failures.keys())
        ]
        return json_response({"models": entries})

    @router.get("/models/{model}", summary="A model's fields and held-out figures", responses=_FAILURES)
    async def describe_model(served: Served = found) -> Response:
        model = served.model
        parts = model.manifest.model_dump(include={"fields", "target", "evaluation", "table", "training"})
        for field, described in zip(model.manifest.fields, parts["fields"], strict=True):
            described |= {"required": field.required, "accepts": field.accepts}
        parts["target"]["task"] = model.family.task
        baseline = {f.name: f.show(value) for f, value in zip(model.inputs, model.manifest.baseline, strict=True)}
        versions = await asyncio.to_thread(catalog.store.versions, model.name)
        usage = {"example": model.example, "baseline": baseline, "versions": versions}
        return json_response(_summary(model) | parts | usage | {"needs_key": bool(service.settings.api_keys)})

    @router.get("/models/{model}/report", summary="The report", response_class=HTMLResponse, responses=_FAILURES)
    async def report(served: Served = found) -> Response:
        return HTMLResponse(served.model.report, headers=_REPORT_POLICY)

    @router.get("/models/{model}/drift", summary="Traffic against the training table", responses=_FAILURES)
    def model_drift(served: Served = found) -> Response:
        return json_response(served.meter.drift() | {"min_rows": drift.MIN_ROWS, "threshold": drift.THRESHOLD})

    return router


def operation_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["Operations"])
    catalog = service.catalog

    @router.get("/v2/health/live", include_in_schema=False)
    @router.get("/health/live", summary="The process is up")
    async def live() -> Response:
        return json_response({"live": True})

    @router.get("/v2/health/ready", include_in_schema=False)
    @router.get("/health/ready", summary="At least one model is serving", responses={503: {"description": "None is."}})
    async def ready() -> Response:
        return json_response({"ready": bool(catalog.live)}, 200 if catalog.live else 503)

    @router.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        return Response(service.metrics.exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router


def _summary(model: StoredModel) -> dict[str, Any]:
    manifest = model.manifest
    metric = manifest.evaluation.metric
    return {
        "name": model.name,
        "status": "ready",
        "version": model.version,
        "title": manifest.title,
        "description": manifest.description,
        "task": model.family.task,
        "score": {"metric": metric, "label": METRIC_NAMES[metric], **manifest.evaluation.scores[metric].model_dump()},
    }
