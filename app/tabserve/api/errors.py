"""Which status each error gets, in the shape that each protocol expects."""

from __future__ import annotations

from typing import Any

import orjson
from starlette.responses import Response
from starlette.types import Scope

from tabserve.api.scopes import own_path
from tabserve.api.settings import MEGABYTE
from tabserve.common.errors import BundleError, InvalidInput, NotFound, Problem, TabserveError, TooLarge


class Busy(TabserveError):
    """More work is queued than the server allows."""


class Unauthorized(TabserveError):
    pass


class Forbidden(TabserveError):
    """The request may have been made by another site's page."""


class Unrecorded(TabserveError):
    """The decision log cannot be written."""


class TooSlow(TabserveError):
    pass


class UnsupportedEncoding(TabserveError):
    pass


class BadQuery(InvalidInput):
    pass


_STATUS: dict[type[TabserveError], int] = {
    Unauthorized: 401,
    Forbidden: 403,
    NotFound: 404,
    TooSlow: 408,
    TooLarge: 413,
    UnsupportedEncoding: 415,
    BundleError: 503,
    Busy: 503,
    Unrecorded: 503,
}
_HEADERS = {
    401: {"WWW-Authenticate": 'Basic realm="tabserve", charset="UTF-8"'},
    503: {"Retry-After": "1"},
}


def json_response(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, headers, "application/json")


def message_response(scope: Scope, message: str, status: int, headers: dict[str, str] | None = None) -> Response:
    return json_response({"error" if _is_v2(scope) else "detail": message}, status, headers)


def error_response(scope: Scope, error: TabserveError) -> Response:
    if status := _STATUS.get(type(error)):
        return message_response(scope, str(error), status, _HEADERS.get(status))
    if _is_v2(scope):
        return message_response(scope, str(error), 400)
    return json_response({"detail": _details(error)}, 422)


def malformed(kind: str, message: str) -> InvalidInput:
    return InvalidInput([Problem(kind, (), message)])


def body_too_large(limit: int, when: str = "") -> TooLarge:
    return TooLarge(f"The body is over the limit of {limit / MEGABYTE:g} MB{when}. Send it in parts.")


def _details(error: TabserveError) -> list[dict[str, Any]]:
    if isinstance(error, InvalidInput):
        part = "query" if isinstance(error, BadQuery) else "body"
        return [problem.within(part).as_detail() for problem in error.problems]
    detail = Problem("table_invalid", ("body",), str(error)).as_detail()
    if option := getattr(error, "option", None):
        detail["ctx"] = {"option": option, "cause": getattr(error, "cause", None)}
    return [detail]


def _is_v2(scope: Scope) -> bool:
    path = own_path(scope)
    return path == "/v2" or path.startswith("/v2/")
