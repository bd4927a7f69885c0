"""Assembling the service."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp

from tabserve.api.errors import BadQuery, error_response, json_response, message_response
from tabserve.api.middleware.keys import RequireKey
from tabserve.api.middleware.origins import RefuseForeigners
from tabserve.api.middleware.paths import ReadPath
from tabserve.api.middleware.recording import RecordRequest
from tabserve.api.middleware.refusals import AnswerErrors
from tabserve.api.middleware.request_ids import GiveRequestId
from tabserve.api.openapi import document
from tabserve.api.pages import add_pages
from tabserve.api.routes.dispatch import PredictionRoutes
from tabserve.api.routes.models import model_routes
from tabserve.api.routes.operations import operation_routes
from tabserve.api.service import Service
from tabserve.api.settings import Settings
from tabserve.api.v2.routes import v2_routes
from tabserve.common.errors import Problem, TabserveError

_YOUNG_OBJECTS = 20_000  # a batch frees its rows itself, so collecting in the middle of one finds nothing


def create_app(settings: Settings, shared_folder: Path | None = None) -> ASGIApp:
    """A request meets these layers from the last to the first."""
    service = Service(settings, shared_folder)
    app: ASGIApp = PredictionRoutes(_other_routes(service), service)
    if settings.api_keys:
        app = RequireKey(app, settings.api_keys)
    app = RefuseForeigners(app, settings)
    app = AnswerErrors(app)
    app = RecordRequest(app, service)
    app = GiveRequestId(app)
    return ReadPath(app, settings.root_path)


def _other_routes(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.catalog.refresh()
        gc.freeze()  # what exists by now stays, and need not be scanned whenever a batch allocates its rows
        gc.set_threshold(_YOUNG_OBJECTS)
        watcher = asyncio.create_task(service.catalog.watch())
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
    for router in (model_routes(service), operation_routes(service), v2_routes(service)):
        app.include_router(router)
        service.metrics.other_routes += [getattr(route, "path", "") for route in router.routes]
    add_pages(app)

    @app.get("/openapi.json", include_in_schema=False)
    def openapi() -> Response:
        return json_response(document(app.openapi(), service))

    for kind in (TabserveError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    path = request.scope["address"].path
    if isinstance(error, HTTPException):
        root = request.scope["root_path"]
        if root and path == root:
            return RedirectResponse(root + "/")  # the console's relative addresses need the slash
        return message_response(path, error.detail, error.status_code, dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        problems = [Problem(each["type"], each["loc"][1:], each["msg"], each["input"]) for each in error.errors()]
        error = BadQuery(problems)
    assert isinstance(error, TabserveError)
    return error_response(path, error)
