"""The protocol's metadata and readiness routes."""

from __future__ import annotations

from fastapi import APIRouter
from starlette.responses import Response

from tabserve.api.errors import json_response
from tabserve.api.service import Service
from tabserve.api.v2 import metadata
from tabserve.common.errors import BundleError


def v2_routes(service: Service) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    catalog = service.catalog

    @router.get("/v2")
    @router.get("/v2/")
    async def server_metadata() -> Response:
        return json_response(metadata.server_metadata())

    @router.get("/v2/health/ready")
    async def server_ready() -> Response:
        """The protocol asks whether all the models are ready, where `/health/ready` asks whether any is."""
        all_loaded = bool(catalog.live) and not catalog.unavailable()
        return _readiness(all_loaded and await service.can_record())

    @router.get("/v2/models/{name}/ready")
    @router.get("/v2/models/{name}/versions/{version}/ready")
    async def model_ready(name: str, version: str | None = None) -> Response:
        try:
            await catalog.get(name, version)
        except BundleError as error:
            return _readiness(False, name=name, error=str(error))
        return _readiness(await service.can_record(), name=name)

    @router.get("/v2/models/{name}")
    @router.get("/v2/models/{name}/versions/{version}")
    async def model_metadata(name: str, version: str | None = None) -> Response:
        served = await catalog.get(name, version)
        return json_response(metadata.model_metadata(served.model, catalog.store.versions(name)))

    return router


def _readiness(is_ready: bool, **more: str) -> Response:
    return json_response(more | {"ready": is_ready}, 200 if is_ready else 503)
