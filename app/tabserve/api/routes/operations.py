"""Probes and metrics."""

from __future__ import annotations

from fastapi import APIRouter
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.concurrency import run_in_threadpool
from starlette.responses import PlainTextResponse, Response

from tabserve.api.errors import json_response
from tabserve.api.service import Service


def operation_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["Operations"])
    catalog = service.catalog

    @router.get("/v2/health/live", include_in_schema=False)
    @router.get("/health/live", summary="The process is up")
    async def live() -> Response:
        return json_response({"live": True})

    @router.get("/health/ready", summary="It can take traffic", responses={503: {"description": "It cannot."}})
    async def ready() -> Response:
        is_ready = await service.is_ready()
        return json_response({"ready": is_ready}, 200 if is_ready else 503)

    @router.get("/metrics", summary="Prometheus metrics", response_class=PlainTextResponse)
    async def metrics() -> Response:
        live = [served.observer.traffic for served in catalog.live.values()]
        canaries = [(served.observer.traffic, canary.share) for canary, served in catalog.canaries.values()]
        is_ready = await service.is_ready()
        text = await run_in_threadpool(service.metrics.exposition, live, canaries, catalog.failures, is_ready=is_ready)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router
