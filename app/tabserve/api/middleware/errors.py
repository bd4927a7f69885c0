"""Turning errors into answers."""

from __future__ import annotations

from asyncio import CancelledError

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from tabserve.api.errors import error_response, message_response
from tabserve.api.logs import crash_details, log
from tabserve.api.scopes import REQUEST_ID, STATUS
from tabserve.common.errors import TabserveError


class AnswerErrors:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            return await self._app(scope, receive, send)
        except (CancelledError, GeneratorExit, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a library written in Rust is no Exception
            response = _response_to(error, scope)
            _forget_frames(error)
        if response and STATUS not in scope:
            await response(scope, receive, send)
        return None


def _response_to(error: BaseException, scope: Scope) -> Response | None:
    if isinstance(error, ClientDisconnect):
        return None
    if isinstance(error, TabserveError):
        return error_response(scope, error)
    route = getattr(scope.get("route"), "path", None)
    log("error", "request crashed", request_id=scope[REQUEST_ID].decode(), route=route, **crash_details(error))
    return message_response(scope, "The server failed; see its log.", 500)


def _forget_frames(error: BaseException) -> None:
    """Its frames hold the request's body and rows, in a cycle that only a rare full collection would free."""
    error.__traceback__ = None
    error.__context__ = None
