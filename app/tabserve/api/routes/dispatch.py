"""The way into the prediction routes. FastAPI's routing would cost more than a prediction, so they go round it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from tabserve.api import address
from tabserve.api.errors import message_response
from tabserve.api.exchange import Exchange, Handler
from tabserve.api.query import NO_QUERY, Query, parse_query
from tabserve.api.routes.predict import predict_batch, predict_row
from tabserve.api.scoring.bodies import receive_body
from tabserve.api.scoring.call import Call, Reply
from tabserve.api.scoring.workload import Claim
from tabserve.api.service import Service
from tabserve.api.v2.infer import infer

_ROUTES: dict[str, Callable[[Call], Awaitable[Reply]]] = {
    address.ROW: predict_row,
    address.BATCH: predict_batch,
    address.INFER: infer,
}


def dispatch(service: Service, other_routes: Handler) -> Handler:
    settings, catalog, workload = service.settings, service.catalog, service.workload
    max_body_bytes = settings.max_body_bytes

    async def handle(exchange: Exchange) -> None:
        path, route, name, version = exchange.address
        if route == address.OTHER:
            return await other_routes(exchange)
        if exchange.method != "POST":
            return exchange.respond_with(message_response(path, "Send the rows with POST.", 405, {"Allow": "POST"}))
        query = parse_query(exchange.query, Query) if exchange.query else NO_QUERY
        served = await catalog.get(name, version or query.version)

        claim = Claim(workload)
        try:
            body = await receive_body(exchange, max_body_bytes, claim)
            call = Call(settings, claim, served, exchange, query, body)
            answer, lines = await _ROUTES[route](call)
            exchange.respond(200, b"content-length: %d\r\n%b" % (len(answer), lines), answer)
            if exchange.is_backed_up:
                claim.trade_for_answer(len(answer))
                del body, call
                await exchange.drained()
        finally:
            claim.release()
        return None

    return handle
