"""Receiving request bodies, and decoding them within the server's limits."""

from __future__ import annotations

import asyncio
import gzip
import io
import zlib
from collections.abc import AsyncGenerator
from typing import Any, NamedTuple

import orjson
from pydantic_core import from_json
from python_multipart.multipart import parse_options_header
from starlette.datastructures import Headers
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from tabserve.api.errors import UnsupportedEncoding, body_too_large, malformed
from tabserve.api.prediction.workload import INLINE_BYTES
from tabserve.common.errors import TooLarge, shorten

BOM = b"\xef\xbb\xbf"


async def receive_body(receive: Receive) -> bytes:
    body: io.BytesIO | None = None
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        part: bytes = message.get("body", b"")
        is_last = not message.get("more_body")
        if is_last and body is None:
            return part
        body = body or io.BytesIO()
        body.write(part)
        if is_last:
            return body.getvalue()


def decompress(body: bytes, encoding: bytes | None, limit: int) -> bytes:
    if encoding is None:
        return body
    name = encoding.decode("latin-1").strip().lower()
    if name in ("", "identity"):
        return body
    if name not in ("gzip", "deflate"):
        raise UnsupportedEncoding(f"Content-Encoding '{shorten(name)}' is not supported: use gzip, deflate or none.")
    expand = _gunzip if name == "gzip" else _inflate
    try:
        expanded = expand(body, limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise malformed("compression_invalid", f"The body is not valid {name} ({error}).") from None
    if len(expanded) > limit:
        raise body_too_large(limit, " once decompressed")
    return expanded


def _gunzip(body: bytes, most: int) -> bytes:
    return gzip.GzipFile(fileobj=io.BytesIO(body)).read(most)


def _inflate(body: bytes, most: int) -> bytes:
    inflater = zlib.decompressobj()
    expanded = inflater.decompress(body, most)
    if len(expanded) < most and (not inflater.eof or inflater.unused_data):
        raise EOFError("it does not end where its stream does")
    return expanded


def parse_json(body: bytes, max_containers: int, *, keep_digits: bool) -> Any:
    """orjson makes a batch of 1,000 rows a tenth faster, but takes a large buffer, and rounds very long integers."""
    if len(body) <= INLINE_BYTES and not keep_digits:
        try:
            return orjson.loads(body)
        except orjson.JSONDecodeError:
            pass
    # Empty objects cost thirty times their bytes in memory, so they are counted before any is built.
    could_hold_more = len(body) > 2 * max_containers
    if could_hold_more and body.count(b"{") + body.count(b"[") > max_containers:
        raise TooLarge(f"The body holds more than {max_containers:,} objects and lists. Send it in parts.")
    try:
        # NaN and Infinity pass here, so that validation can name the field that holds them.
        return from_json(body.removeprefix(BOM), cache_strings="keys")
    except ValueError as error:
        if "recursion limit" in str(error):
            raise malformed("json_too_deep", "The JSON is nested too deeply; a row is a flat object.") from None
        raise malformed("json_invalid", f"The body must be valid JSON in UTF-8: {error}.") from None


class Upload(NamedTuple):
    name: str
    content: bytes
    content_type: str

    @property
    def charset(self) -> str | None:
        _, parameters = parse_options_header(self.content_type)
        return parameters.get(b"charset", b"").decode("latin-1") or None


class _FormParser(MultiPartParser):
    spool_max_size = 0  # never to a temporary file: the body is in memory already


def uploaded_file(content_type: bytes, body: bytes) -> Upload:
    """A multipart form's one file, whatever its field is called. Not for the event loop."""

    async def chunks() -> AsyncGenerator[bytes, None]:
        yield body

    headers = Headers(raw=[(b"content-type", content_type)])
    try:
        form = asyncio.run(_FormParser(headers, chunks(), max_files=1, max_fields=20).parse())
    except (MultiPartException, ValueError) as error:
        raise malformed("upload_invalid", f"The upload must be a form with one file ({error}).") from None
    for _, part in form.multi_items():
        if not isinstance(part, str):
            with part.file as file:
                return Upload(shorten(part.filename or "upload"), file.read(), part.content_type or "")
    raise malformed("upload_invalid", "The form holds no file. With curl, use -F file=@table.csv.")
