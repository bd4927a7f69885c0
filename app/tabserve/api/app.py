"""Assembling the service."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from tabserve.api.errors import BadQuery, error_response, json_response, message_response
from tabserve.api.exchange import Handler
from tabserve.api.middleware.keys import require_key
from tabserve.api.middleware.origins import refuse_foreigners
from tabserve.api.middleware.paths import read_path
from tabserve.api.middleware.recording import record_request
from tabserve.api.middleware.refusals import answer_errors
from tabserve.api.middleware.request_ids import give_request_id
from tabserve.api.openapi import document
from tabserve.api.pages import add_pages
from tabserve.api.routes.asgi import through_asgi
from tabserve.api.routes.dispatch import dispatch
from tabserve.api.routes.models import model_routes
from tabserve.api.routes.operations import operation_routes
from tabserve.api.service import Service
from tabserve.api.settings import Settings
from tabserve.api.v2.routes import v2_routes
from tabserve.common.errors import Problem, TabserveError

_YOUNG_OBJECTS = 20_000  # a batch frees its rows itself, so collecting in the middle of one finds nothing


class App(NamedTuple):
    handle: Handler
    lifespan: FastAPI


def create_app(settings: Settings, shared_folder: Path | None = None) -> App:
    """A request meets these layers from the last to the first."""
    service = Service(settings, shared_folder)
    other_routes = _other_routes(service)
    handle = dispatch(service, through_asgi(other_routes, settings.root_path))
    if settings.api_keys:
        handle = require_key(handle, settings.api_keys)
    handle = refuse_foreigners(handle, settings)
    handle = answer_errors(handle)
    handle = record_request(handle, service)
    handle = give_request_id(handle)
    handle = read_path(handle, settings.root_path)
    return App(handle, other_routes)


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
    root = request.scope["root_path"]
    path = request.scope["path"].removeprefix(root)
    if isinstance(error, HTTPException):
        if root and path == root:
            return RedirectResponse(root + "/")  # the console's relative addresses need the slash
        return message_response(path, error.detail, error.status_code, dict(error.headers or {}))
    if isinstance(error, RequestValidationError):
        problems = []
        for cause in error.errors():
            name = cause["loc"][1:]  # without "query" or "path"
            problems.append(Problem(cause["type"], name, cause["msg"], cause["input"]))
        error = BadQuery(problems)
    assert isinstance(error, TabserveError)
    return error_response(path, error)
