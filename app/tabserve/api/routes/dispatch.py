"""The way into the prediction routes. FastAPI's routing would cost more than a prediction, so they go round it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from starlette.types import ASGIApp, Receive, Scope, Send

from tabserve.api import address
from tabserve.api.errors import message_response
from tabserve.api.query import NO_QUERY, Query, parse_query
from tabserve.api.routes.predict import predict_batch, predict_row
from tabserve.api.scoring.bodies import receive_body
from tabserve.api.scoring.call import Call, Reply
from tabserve.api.scoring.workload import Claim
from tabserve.api.service import Service
from tabserve.api.v2.infer import infer

_HANDLERS: dict[str, Callable[[Call], Awaitable[Reply]]] = {
    address.ROW: predict_row,
    address.BATCH: predict_batch,
    address.INFER: infer,
}


class PredictionRoutes:
    def __init__(self, other_routes: ASGIApp, service: Service) -> None:
        self._other_routes = other_routes
        self._service = service
        self._max_body_bytes = service.settings.max_body_bytes

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http" or scope["address"].route == address.OTHER:
            return self._other_routes(scope, receive, send)
        if scope["method"] != "POST":
            refusal = message_response(scope["address"].path, "Send the rows with POST.", 405, {"Allow": "POST"})
            return refusal(scope, receive, send)
        return self._predict(scope, receive, send)

    async def _predict(self, scope: Scope, receive: Receive, send: Send) -> None:
        claim = Claim(self._service.workload)
        try:
            body, media_type, more_headers = await self._reply(scope, receive, claim)
            claim.trade_for_answer(len(body))
            headers = [(b"content-length", b"%d" % len(body)), (b"content-type", media_type)]
            for name, value in more_headers:
                headers.append((name.lower().encode(), value.encode()))
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            await send({"type": "http.response.body", "body": body})
        finally:
            claim.release()

    async def _reply(self, scope: Scope, receive: Receive, claim: Claim) -> Reply:
        service, headers = self._service, scope["header_map"]
        _, route, name, version = scope["address"]
        query = parse_query(scope["query_string"], Query) if scope["query_string"] else NO_QUERY
        served = await service.catalog.get(name, version or query.version)
        body = await receive_body(receive, headers.get(b"content-length"), self._max_body_bytes, claim)
        encoding = headers.get(b"content-encoding")
        call = Call(service.settings, service.workload, claim, served, scope, query, body, encoding)
        return await _HANDLERS[route](call)
