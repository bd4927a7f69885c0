"""Assembling the service."""

from __future__ import annotations

from importlib.metadata import version

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.telemetry import TelemetryConfig
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.responses import Response

from tabserve.api.errors import BadQuery, error_response, json_response, message_response
from tabserve.api.middleware.errors import AnswerErrors
from tabserve.api.middleware.keys import RequireKey
from tabserve.api.middleware.mounting import DropHostParameters
from tabserve.api.middleware.origins import RefuseForeigners
from tabserve.api.middleware.recording import RecordRequests
from tabserve.api.middleware.request_ids import GiveRequestIds
from tabserve.api.middleware.root_path import ServeUnderRoot
from tabserve.api.middleware.transfers import LimitTransfers
from tabserve.api.middleware.watching import WatchModels
from tabserve.api.openapi import document
from tabserve.api.pages import add_pages
from tabserve.api.routes.endpoint import PredictionRoute
from tabserve.api.routes.models import model_routes
from tabserve.api.routes.operations import operation_routes
from tabserve.api.routes.predict import predict_routes
from tabserve.api.service import Service
from tabserve.api.settings import Settings
from tabserve.api.v2.infer import infer_routes
from tabserve.api.v2.routes import v2_routes
from tabserve.common.errors import Problem


def assemble(settings: Settings, telemetry: TelemetryConfig | None = None) -> FastAPI:
    service = Service(settings)
    predicting = [*predict_routes(service), *infer_routes(service)]
    app = FastAPI(
        title="tabserve",
        summary="Checked predictions from tables.",
        version=version("tabserve"),
        middleware=_middleware(service, predicting),
        exception_handlers={HTTPException: _refuse_request, RequestValidationError: _refuse_query},
        telemetry=telemetry,
        openapi_url=None,
        redirect_slashes=False,
    )
    app.router.routes += predicting  # first, since routes are tried in order
    service.metrics.prediction_routes |= {route.label for route in predicting}
    for router in (model_routes(service), operation_routes(service), v2_routes(service)):
        app.include_router(router)
        service.metrics.other_routes |= {getattr(route, "path", "") for route in router.routes}
    add_pages(app)

    @app.get("/openapi.json", include_in_schema=False)
    def openapi(request: Request) -> Response:
        return json_response(document(app.openapi(), service, request.scope.get("root_path", "")))

    return app


def _middleware(service: Service, predicting: list[PredictionRoute]) -> list[Middleware]:
    """In the order that a request meets them."""
    settings = service.settings
    layers = [Middleware(WatchModels, service.catalog), Middleware(DropHostParameters)]
    if settings.root_path:
        layers.append(Middleware(ServeUnderRoot, settings.root_path))
    layers += [
        Middleware(GiveRequestIds),
        Middleware(RecordRequests, service, predicting),
        Middleware(AnswerErrors),
        Middleware(RefuseForeigners, settings),
    ]
    if settings.api_keys:
        layers.append(Middleware(RequireKey, settings.api_keys))
    layers.append(Middleware(LimitTransfers, settings, service.workload))
    return layers


async def _refuse_request(request: Request, error: HTTPException) -> Response:
    return message_response(request.scope, error.detail, error.status_code, dict(error.headers or {}))


async def _refuse_query(request: Request, error: RequestValidationError) -> Response:
    problems = []
    for cause in error.errors():
        name = cause["loc"][1:]  # without "query" or "path"
        problems.append(Problem(cause["type"], name, cause["msg"], cause["input"]))
    return error_response(request.scope, BadQuery(problems))
