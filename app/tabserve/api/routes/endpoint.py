"""The way into the routes that predict: plain ASGI, since FastAPI's own kind of route costs more than a prediction."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from tabserve.api.prediction.bodies import receive_body
from tabserve.api.prediction.call import Call, Reply
from tabserve.api.prediction.served import Served
from tabserve.api.query import NO_QUERY, Query, parse_query
from tabserve.api.scopes import header
from tabserve.api.service import Service
from tabserve.common.errors import InvalidInput
from tabserve.tables.options import TableError

_ROUTING_KEY = b"x-routing-key"

Answerer = Callable[[Call], Awaitable[Reply]]


class PredictionRoute(Route):
    def __init__(self, path: str, endpoint: PredictionEndpoint) -> None:
        super().__init__(path, endpoint, name=endpoint.label, include_in_schema=False)
        self.label = endpoint.label


class PredictionEndpoint:
    def __init__(self, service: Service, answer: Answerer, label: str, query: type[Query] = Query) -> None:
        """`label` stands for all of its paths in metrics and logs."""
        self.label = label
        self._service = service
        self._answer = answer
        self._query = query

    def routes(self, *other_paths: str) -> list[PredictionRoute]:
        return [PredictionRoute(path, self) for path in (self.label, *other_paths)]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            raise HTTPException(405, "Send the rows with POST.", {"Allow": "POST"})
        query_string = scope["query_string"]
        query = parse_query(query_string, self._query) if query_string else NO_QUERY
        service = self._service
        catalog = service.catalog
        named = scope["path_params"]
        name = named["model"]
        version = named.get("version") or query.version
        if version is None:
            addressed = catalog.live_version(name)
            served = self._canary(name, scope) or addressed
        else:
            served = addressed = await catalog.get(name, version)

        body = await receive_body(receive)
        call = Call(service.settings, service.workload, served, addressed, scope, receive, query, body)
        try:
            body, headers = await self._answer(call)
        except (InvalidInput, TableError) as refusal:
            if query.monitor:
                served.observer.observe_refusal(refusal)
            raise
        del call  # the request's body need not wait for a slow reader

        headers = [(b"content-length", b"%d" % len(body)), *headers]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    def _canary(self, name: str, scope: Scope) -> Served | None:
        """If there is one, and this request is its to answer."""
        running = self._service.catalog.canaries.get(name)
        if running is None:
            return None
        canary, served = running
        return served if canary.takes(name, header(scope, _ROUTING_KEY)) else None
