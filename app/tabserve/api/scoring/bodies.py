"""Receiving and decoding request bodies within the server's limits."""

from __future__ import annotations

import asyncio
import gzip
import io
import zlib
from contextlib import suppress
from typing import Any

import orjson
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope, Send

from tabserve.api.errors import BodyTimeout, UnsupportedEncoding
from tabserve.api.scoring.workload import INLINE_BYTES, Claim
from tabserve.api.settings import MEGABYTE
from tabserve.common.errors import InvalidInput, Problem, TooLarge, shorten

BOM = b"\xef\xbb\xbf"
_IDLE_SECONDS = 30
_LINGER_SECONDS = 5


async def receive_body(receive: Receive, length: bytes | None, limit: int, claim: Claim) -> bytes:
    stated = None if length is None else int(length)
    if stated is not None and stated > limit:
        raise _too_large(limit)
    # A small body takes no share of the queue, so it needs no timer either, which would cost a twentieth of a request.
    is_small = stated is not None and stated <= INLINE_BYTES
    if stated and not is_small:
        claim.add(stated)
    parts, size = [], 0
    while True:
        message = await (receive() if is_small else _in_time(receive))
        if message["type"] != "http.request":
            raise ClientDisconnect
        parts.append(part := message.get("body", b""))
        if (size := size + len(part)) > limit:
            raise _too_large(limit)
        if length is None:
            claim.add(len(part))
        if not message.get("more_body"):
            return b"".join(parts)


async def _in_time(receive: Receive) -> Message:
    try:
        async with asyncio.timeout(_IDLE_SECONDS):
            return await receive()
    except TimeoutError:
        raise BodyTimeout(f"No part of the body arrived for {_IDLE_SECONDS} seconds.") from None


class Lingering:
    """For a client that asks for the connection to be closed after the answer.

    Closing while it is still sending would reset the connection, and it would never see why it was refused.
    """

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive, self._send, self._unread = receive, send, True

    async def receive(self) -> Message:
        message = await self._receive()
        self._unread = bool(message.get("more_body"))
        return message

    async def send(self, message: Message) -> None:
        if message["type"] != "http.response.body" or message.get("more_body") or not self._unread:
            return await self._send(message)
        await self._send({**message, "more_body": True})
        with suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while self._unread:
                    await self.receive()
        return await self._send({"type": "http.response.body"})


def decompress(body: bytes, encoding: bytes | None, limit: int) -> bytes:
    name = (encoding or b"identity").decode("latin-1").strip().lower()
    if name == "identity":
        return body
    if name not in ("gzip", "deflate"):
        raise UnsupportedEncoding(f"Content-Encoding '{shorten(name)}' is not supported: use gzip, deflate or none.")
    try:
        if name == "gzip":
            expanded = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
        else:
            inflater = zlib.decompressobj()
            expanded = inflater.decompress(body, limit + 1)
            if len(expanded) <= limit and (not inflater.eof or inflater.unused_data):
                raise EOFError("it does not end where its stream does")
    except (OSError, EOFError, zlib.error) as error:
        raise malformed("compression_invalid", f"The body is not valid {name} ({error}).") from None
    if len(expanded) > limit:
        raise _too_large(limit, " once decompressed")
    return expanded


def parse_json(body: bytes, max_containers: int) -> Any:
    if len(body) <= INLINE_BYTES:
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(body)  # the fastest parser, but it takes a large buffer and refuses NaN outright
    # Empty objects cost thirty times their bytes in memory, so they are counted before any is built.
    if len(body) > 2 * max_containers and body.count(b"{") + body.count(b"[") > max_containers:
        raise TooLarge(f"The body holds more than {max_containers:,} objects and lists. Send it in parts.")
    try:
        # NaN and Infinity pass here, so that validation can name the field that holds them.
        return from_json(body.removeprefix(BOM), cache_strings="keys")
    except ValueError as error:
        if "recursion limit" in str(error):
            raise malformed("json_too_deep", "The JSON is nested too deeply; a row is a flat object.") from None
        raise malformed("json_invalid", f"The body must be valid JSON in UTF-8: {error}.") from None


async def uploaded_file(scope: Scope, body: bytes) -> tuple[str, bytes]:
    """The one file of a multipart form, whatever its field is called."""

    async def replay() -> Message:
        return {"type": "http.request", "body": body}

    try:
        async with Request(scope | {"app": None}, replay).form(max_files=1, max_fields=20) as form:  # type: ignore[operator]
            for _, part in form.multi_items():
                if not isinstance(part, str):
                    return shorten(part.filename or "upload"), await part.read()
    except (HTTPException, ValueError) as error:
        raise malformed("upload_invalid", f"The upload must be a form with one file ({error}).") from None
    raise malformed("upload_invalid", "The form holds no file. With curl, use -F file=@table.csv.")


def malformed(kind: str, message: str) -> InvalidInput:
    return InvalidInput([Problem(kind, (), message)])


def _too_large(limit: int, when: str = "") -> TooLarge:
    return TooLarge(f"The body is over the limit of {limit / MEGABYTE:g} MB{when}. Send it in parts.")
