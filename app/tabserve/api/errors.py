"""Which status each error gets, in the shape that each protocol expects."""

from __future__ import annotations

from typing import Any

import orjson
from starlette.responses import Response

from tabserve.common.errors import BundleError, InvalidInput, NotFound, Problem, TabserveError, TooLarge


class Busy(TabserveError):
    """More work is queued than the server allows."""


class Unauthorized(TabserveError):
    pass


class BodyTimeout(TabserveError):
    pass


class UnsupportedEncoding(TabserveError):
    pass


class BadQuery(InvalidInput):
    pass


_STATUS: dict[type[TabserveError], int] = {
    Unauthorized: 401,
    NotFound: 404,
    BodyTimeout: 408,
    TooLarge: 413,
    UnsupportedEncoding: 415,
    BundleError: 503,
    Busy: 503,
}
_HEADERS = {401: {"WWW-Authenticate": 'Basic realm="tabserve", charset="UTF-8"'}, 503: {"Retry-After": "1"}}


def json_response(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json")


def message_response(path: str, message: str, status: int, headers: dict[str, str] | None = None) -> Response:
    return json_response({"error" if is_v2(path) else "detail": message}, status, headers)


def error_response(path: str, error: TabserveError) -> Response:
    if status := _STATUS.get(type(error)):
        return message_response(path, str(error), status, _HEADERS.get(status))
    if is_v2(path):
        return message_response(path, str(error), 400)
    problems = error.problems if isinstance(error, InvalidInput) else [Problem("table_invalid", (), str(error))]
    part = "query" if isinstance(error, BadQuery) else "body"
    return json_response({"detail": [problem.within(part).as_detail() for problem in problems]}, 422)


def is_v2(path: str) -> bool:
    return path == "/v2" or path.startswith("/v2/")
