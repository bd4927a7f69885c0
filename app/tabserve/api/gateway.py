"""The outermost application: keys, request ids, metrics and logs for every route, and a short path for predictions.

FastAPI's routing and parameter solving cost more than a prediction does, so those routes are dispatched here.
"""

from __future__ import annotations

import itertools
import re
import secrets
from collections.abc import Awaitable, Callable
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabserve.api.errors import error_response, message_response
from tabserve.api.logs import crash_details, log
from tabserve.api.middleware.keys import require_key
from tabserve.api.query import NO_QUERY, Query, parse_query
from tabserve.api.routes.predict import predict_batch, predict_row
from tabserve.api.scoring.bodies import Lingering, receive_body
from tabserve.api.scoring.call import Call, Service
from tabserve.api.scoring.workload import Claim
from tabserve.api.v2.infer import infer
from tabserve.common.errors import TabserveError

Handler = Callable[[Call], Awaitable[Response]]

_PREDICTION_PATH = re.compile(r"/predict/([^/]+)(/batch)?/?|/v2/models/([^/]+)(?:/versions/([^/]+))?/infer")
_REQUEST_ID = re.compile(rb"[\w.:=/+-]{1,128}")
_OWN_PREFIXES = ("/predict", "/models", "/v2", "/health", "/docs", "/metrics", "/assets")
_CLIENT_GONE = 499


class Gateway:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._settings = service.settings
        self._keys = [key.encode() for key in service.settings.api_keys]
        self._id_prefix, self._ids = secrets.token_hex(6).encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = perf_counter(), 0
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%b-%x" % (self._id_prefix, next(self._ids))
        path = self._own_path(scope) if self._settings.root_path else scope["path"]
        route, handler, name, version = _match(path)
        if handler and headers.get(b"connection", b"").lower() == b"close":
            lingering = Lingering(receive, send)
            receive, send = lingering.receive, lingering.send

        async def reply(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            await send(message)

        try:
            if self._keys:
                require_key(self._keys, path, headers.get(b"authorization", b""))
            if handler is None:
                await self._app(scope, receive, reply)
                route = getattr(scope.get("route"), "path", route)
            else:
                response = await self._predict(handler, name, version, scope, headers, receive)
                await response(scope, receive, reply)
        except TabserveError as error:
            await error_response(path, error)(scope, receive, reply)
        except ClientDisconnect:
            status = _CLIENT_GONE
        except Exception as error:
            log("error", "request crashed", request_id=request_id.decode(), route=route, **crash_details(error))
            if not status:
                await message_response(path, "The server failed; see its log.", 500)(scope, receive, reply)
        return self._record(request_id, scope["method"], route, name, status, perf_counter() - started)

    async def _predict(
        self,
        handler: Handler,
        name: str,
        version: str | None,
        scope: Scope,
        headers: dict[bytes, bytes],
        receive: Receive,
    ) -> Response:
        if scope["method"] != "POST":
            path = scope["path"].removeprefix(self._settings.root_path)
            return message_response(path, "Send the rows with POST.", 405, {"Allow": "POST"})
        query = parse_query(scope["query_string"], Query) if scope["query_string"] else NO_QUERY
        served = await self._service.catalog.get(name, version or query.version)
        claim = Claim(self._service.workload)
        try:
            body = await receive_body(receive, headers.get(b"content-length"), self._settings.max_body_bytes, claim)
            return await handler(Call(self._service, served, scope, headers, query, body))
        finally:
            claim.release()

    def _own_path(self, scope: Scope) -> str:
        """The path below the prefix, whether or not the proxy has taken the prefix off."""
        root: str = self._settings.root_path
        path: str = scope["path"]
        if root not in _OWN_PREFIXES and path.startswith(root + "/"):
            path = path.removeprefix(root)
        scope["root_path"], scope["path"] = root, root + path
        return path

    def _record(self, request_id: bytes, method: str, route: str, name: str, status: int, seconds: float) -> None:
        catalog = self._service.catalog
        # Only known names become labels, so that callers cannot make the metrics grow.
        model = name if name in catalog.live or name in catalog.failures else ""
        self._service.metrics.count_request(route, model, status, seconds)
        if self._settings.access_log:
            details = {"method": method, "route": route, "model": model or None, "status": status}
            log("info", "request", request_id=request_id.decode(), **details, ms=round(seconds * 1000, 3))


def _match(path: str) -> tuple[str, Handler | None, str, str | None]:
    """The route's label, its handler if it predicts, and the model and version that the path names."""
    match = _PREDICTION_PATH.fullmatch(path)
    if match is None:
        return "other", None, "", None
    name, batch, v2_name, version = match.groups()
    if v2_name:
        return "/v2/models/{model}/infer", infer, v2_name, version
    if batch:
        return "/predict/{model}/batch", predict_batch, name, None
    return "/predict/{model}", predict_row, name, None
