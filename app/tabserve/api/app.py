"""Assembling the service."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp

from tabserve.api.catalog import Catalog
from tabserve.api.errors import BadQuery, error_response, json_response, message_response
from tabserve.api.gateway import Gateway
from tabserve.api.observers.metrics import Metrics
from tabserve.api.openapi import document
from tabserve.api.pages import add_pages
from tabserve.api.routes.models import model_routes, operation_routes
from tabserve.api.scoring.call import Service
from tabserve.api.scoring.workload import Workload
from tabserve.api.settings import Settings
from tabserve.api.v2.routes import v2_routes
from tabserve.common.errors import Problem, TabserveError
from tabserve.store.folder import Store

_YOUNG_OBJECTS = 20_000  # a batch frees its rows itself, so collecting in the middle of one finds nothing


def create_app(settings: Settings) -> ASGIApp:
    metrics = Metrics()
    service = Service(settings, Catalog(Store(settings.models), metrics), metrics, Workload(settings))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.catalog.refresh()
        gc.freeze()  # what exists by now stays, and need not be scanned whenever a batch allocates its rows
        gc.set_threshold(_YOUNG_OBJECTS)
        watcher = asyncio.create_task(service.catalog.watch(settings.poll_seconds))
        yield
        watcher.cancel()

    app = FastAPI(
        title="tabserve",
        summary="Checked predictions from tables.",
        version=version("tabserve"),
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
    )
    for router in (model_routes(service), operation_routes(service), v2_routes(service.catalog)):
        app.include_router(router)
    add_pages(app)

    @app.get("/openapi.json", include_in_schema=False)
    def openapi() -> Response:
        return json_response(document(app.openapi(), service))

    async def refuse(request: Request, error: Any) -> Response:
        path = request.scope["path"].removeprefix(settings.root_path)
        if isinstance(error, HTTPException):
            if settings.root_path and path == settings.root_path:
                return RedirectResponse(path + "/")  # the console's relative addresses need the slash
            return message_response(path, error.detail, error.status_code, dict(error.headers or {}))
        if isinstance(error, RequestValidationError):
            error = BadQuery([Problem(e["type"], e["loc"][1:], e["msg"], e["input"]) for e in error.errors()])
        return error_response(path, error)

    for kind in (TabserveError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    return Gateway(app, service)
