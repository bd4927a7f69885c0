"""Turning errors into answers."""

from __future__ import annotations

from starlette.types import Receive, Scope, Send

from tabserve.api.errors import error_response, message_response
from tabserve.api.logs import crash_details, log
from tabserve.api.middleware.base import Middleware
from tabserve.common.errors import TabserveError


class AnswerErrors(Middleware):
    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        address = scope["address"]
        try:
            return await self.app(scope, receive, send)
        except TabserveError as error:
            response = error_response(address.path, error)
            _forget_frames(error)
        except Exception as error:
            log("error", "request crashed", request_id=scope["request_id"], route=address.route, **crash_details(error))
            response = message_response(address.path, "The server failed; see its log.", 500)
        return await response(scope, receive, send)


def _forget_frames(error: BaseException) -> None:
    """Its frames hold the request's body and rows, in a cycle that only a rare full collection would free."""
    error.__traceback__ = None
    error.__context__ = None
