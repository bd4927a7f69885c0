"""The catalogue, and each model's description, report and drift."""

from __future__ import annotations

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query
from starlette.responses import HTMLResponse, Response

from tabserve.api import descriptions
from tabserve.api.errors import json_response
from tabserve.api.prediction.served import Served
from tabserve.api.schemas import ERROR_RESPONSES
from tabserve.api.service import Service

_REPORT_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
_STATUSES = ("404", "422", "503")
_FAILURES: dict[int | str, Any] = {status: ERROR_RESPONSES[status] for status in _STATUSES}


def model_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["Models"])
    catalog = service.catalog

    async def find(model: str, version: Annotated[int | None, Query(ge=1)] = None) -> Served:
        return await catalog.get(model, version)

    found = Depends(find)

    @router.get("/models", summary="List the models")
    async def list_models() -> Response:
        live, failures = catalog.live, catalog.failures
        entries = []
        for name in sorted(live.keys() | failures.keys()):
            entry = {"name": name, "status": "unavailable"}
            if name in live:
                entry = descriptions.summary(live[name].model, service)
            if name in failures:
                entry["error"] = failures[name]
            entries.append(entry)
        return json_response({"models": entries})

    @router.get("/models/{model}", summary="A model's fields, held-out figures and history", responses=_FAILURES)
    def describe_model(served: Served = found) -> Response:
        return json_response(descriptions.details(served.model, service))

    @router.get("/models/{model}/report", summary="The report", response_class=HTMLResponse, responses=_FAILURES)
    async def report(served: Served = found) -> Response:
        return HTMLResponse(served.model.report, headers=_REPORT_POLICY)

    @router.get("/models/{model}/drift", summary="Traffic against the training table", responses=_FAILURES)
    def model_drift(served: Served = found) -> Response:
        return json_response(descriptions.traffic(served))

    return router
