"""Clients that are slow, huge or gone. Each makes one visit to the benchmark's own server, and says how it ended."""

from __future__ import annotations

import asyncio
import gzip
import io
import json
from collections.abc import Awaitable, Callable
from typing import Any

import polars as pl

from benchmarks.serving.servers import PORT
from benchmarks.serving.workloads import HOUSING

BATCH = "/predict/california-housing/batch"
_MEGABYTE = 2**20
_PIECE = 256 * 1024

Client = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[str]]


def _head(length: int, path: str = BATCH, more: str = "") -> bytes:
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n{more}\r\n".encode()


async def _send(writer: asyncio.StreamWriter, content: bytes) -> None:
    for start in range(0, len(content), _PIECE):
        writer.write(content[start : start + _PIECE])
        await writer.drain()


async def _status(reader: asyncio.StreamReader) -> str:
    """Reads until the server closes the connection."""
    line = await reader.readline()
    while await reader.read(_MEGABYTE):
        pass
    return line.split()[1].decode() if line else "closed"


def posting(body: bytes, path: str = BATCH, more: str = "") -> Client:
    async def client(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> str:
        writer.write(_head(len(body), path, more + "Connection: close\r\n"))
        await _send(writer, body)
        return await _status(reader)

    return client


def leaving(body: bytes, after: float, path: str = BATCH) -> Client:
    """Sends a whole request, and reads nothing."""

    async def client(_: asyncio.StreamReader, writer: asyncio.StreamWriter) -> str:
        writer.write(_head(len(body), path))
        await _send(writer, body)
        await asyncio.sleep(after)
        return "left"

    return client


def trickling(start: bytes, drop: bytes) -> Client:
    """Sends the start of a request, and then a drop each second."""

    async def client(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> str:
        await _send(writer, start)
        while True:
            try:
                async with asyncio.timeout(1):
                    return await _status(reader)
            except TimeoutError:
                writer.write(drop)

    return client


def crowd(row: dict[str, Any]) -> dict[str, tuple[int, Client]]:
    """Each kind of client, and how many of it are connected at a time."""
    table = pl.read_csv(HOUSING / "data.csv.gz").drop("MedHouseVal")
    largest = table.sample(170_000, with_replacement=True, seed=0).write_json().encode()
    longest = table.sample(500_000, with_replacement=True, seed=0).write_csv(float_precision=2).encode()
    explained = json.dumps([row] * 1000).encode()
    slow_start = _head(30 * _MEGABYTE) + b" " * 8 * _MEGABYTE
    endless_header = b"GET / HTTP/1.1\r\nX-Long: " + b"x" * 16 * _MEGABYTE
    expanding = gzip.compress(b" " * 200 * _MEGABYTE, 1)
    return {
        "A batch of 3,000 rows": (1, posting(json.dumps([row] * 3000).encode())),
        "Idle": (200, trickling(b"", b"")),
        "Slow headers": (100, trickling(b"POST / HTTP/1.1\r\nX-Slow: ", b"x")),
        "Slow small body": (100, trickling(_head(200_000) + b" " * 100_000, b" ")),
        "Slow large body": (12, trickling(slow_start, b" " * 4096)),
        "Header of 16 MB": (1, trickling(endless_header, b"x")),
        "Body of 60 MB": (1, posting(b" " * 60 * _MEGABYTE)),
        "gzip of 200 MB": (1, posting(expanding, more="Content-Encoding: gzip\r\n")),
        "Parquet of 2 GB": (1, posting(_expanding_parquet(table))),
        "JSON of 30 MB": (2, posting(largest)),
        "CSV of 500,000 rows": (1, posting(longest)),
        "Never reads its answer": (2, leaving(largest, 45)),
        "Leaves a large batch": (1, leaving(largest, 0.2)),
        "Leaves an explained batch": (2, leaving(explained, 0.2, BATCH + "?explain=true")),
    }


def _expanding_parquet(table: pl.DataFrame) -> bytes:
    """One text of 100 KB, which its dictionary repeats in 20,000 rows."""
    text = pl.lit("x" * 100_000).cast(pl.Categorical)
    file = io.BytesIO()
    table.head(20_000).with_columns(note=text).write_parquet(file, statistics=False)
    return file.getvalue()


async def visit(client: Client) -> str:
    try:
        reader, writer = await asyncio.open_connection("127.0.0.1", PORT)
    except OSError:
        return "not connected"
    try:
        return await client(reader, writer)
    except OSError:
        return "closed"
    finally:
        writer.transport.abort()
