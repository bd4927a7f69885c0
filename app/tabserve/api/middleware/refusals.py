"""Turning errors into answers."""

from __future__ import annotations

from asyncio import CancelledError

from starlette.responses import Response

from tabserve.api.errors import error_response, message_response
from tabserve.api.exchange import Exchange, Handler
from tabserve.api.logs import crash_details, log
from tabserve.common.errors import TabserveError


def answer_errors(inner: Handler) -> Handler:
    async def handle(exchange: Exchange) -> None:
        try:
            await inner(exchange)
        except (CancelledError, GeneratorExit, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in a library written in Rust is no Exception
            response = _response_to(error, exchange)
            _forget_frames(error)
            if exchange.status:  # too late to say so
                exchange.keep_alive = False
            else:
                exchange.respond_with(response)

    return handle


def _response_to(error: BaseException, exchange: Exchange) -> Response:
    address = exchange.address
    if isinstance(error, TabserveError):
        return error_response(address.path, error)
    log("error", "request crashed", request_id=exchange.id.decode(), route=address.route, **crash_details(error))
    return message_response(address.path, "The server failed; see its log.", 500)


def _forget_frames(error: BaseException) -> None:
    """Its frames hold the request's body and rows, in a cycle that only a rare full collection would free."""
    error.__traceback__ = None
    error.__context__ = None
