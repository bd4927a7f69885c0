"""The log's lines as text columns, some megabytes at a time.

Parsing every field of every line would take most of the time. So a line in the server's own layout is only cut into
its parts, in which a key can be found as text: a quote within a string has a backslash before it. Any other line is
parsed, and written again in that layout.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import orjson
import polars as pl

from tabserve.replay.reading import opened

_PIECE_BYTES = 8 * 2**20
_LAYOUT = r'^\{"time":"[0-9-]{10}T[0-9:.]{15}Z","request_id":"[^"]*","model":"[^"]*","version":[0-9]{1,9},'
_TIME = len('{"time":"'), len("2026-01-31T23:59:59.000000")
_ESCAPES = {r"\"": '"', r"\\": "\\", r"\t": "\t", r"\r": "\r", r"\n": "\n"}
_NUMBER = r"(?:[0-9.eE+-]+|null)"


class Lines:
    def __init__(self, files: Sequence[Path], name: str) -> None:
        self._files = files
        self._own = f'"model":{_json(name)},'
        self.damaged = 0
        self.trials = 0

    def pieces(self) -> Iterator[pl.DataFrame]:
        """The decisions of one model or policy: `time`, `version`, and `inputs` and `answer` without their braces."""
        for piece in _whole_lines(self._files):
            head = pl.col("head")
            lines = self._parts(piece).filter(head.str.contains(self._own, literal=True))
            decisions = lines.filter(~head.str.contains('"trial":true', literal=True))
            self.trials += len(lines) - len(decisions)
            read = decisions.select(
                "inputs",
                "answer",
                time=head.str.slice(*_TIME).str.to_datetime(
                    "%Y-%m-%dT%H:%M:%S.%6f", time_unit="us", strict=False, cache=False
                ),
                version=head.str.extract(r'"version":([0-9]+)').cast(pl.Int32),
            ).drop_nulls()
            self.damaged += len(decisions) - len(read)
            yield read

    def _parts(self, piece: bytes) -> pl.DataFrame:
        try:
            lines = pl.read_lines(piece, name="line")
        except pl.exceptions.ComputeError:  # it is not UTF-8
            lines = pl.read_lines(piece.decode(errors="replace").encode(), name="line")
        line = pl.col("line")
        is_plain = line.str.contains(_LAYOUT) & line.str.ends_with("}}") & ~line.str.contains(r"\u", literal=True)
        others = lines.select(~is_plain).to_series().arg_true()
        if len(others):
            rewritten = pl.Series(list(map(self._rewritten, lines["line"].gather(others))), dtype=pl.String)
            lines = lines["line"].scatter(others, rewritten).drop_nulls().to_frame()
        halves = lines.select(line.str.splitn(',"inputs":{', 2).struct.rename_fields(["head", "rest"])).unnest("line")
        rest = pl.col("rest").str.splitn('},"answer":{', 2).struct.rename_fields(["inputs", "answer"])
        return halves.with_columns(rest).unnest("rest")

    def _rewritten(self, line: str) -> str | None:
        if not line.strip():
            return None
        try:
            read = orjson.loads(line)
            time = datetime.fromisoformat(read["time"])
            time = time.astimezone(UTC) if time.tzinfo else time
            decision = {
                "time": time.replace(tzinfo=None).isoformat(timespec="microseconds") + "Z",
                "model": str(read["model"]),
                "version": int(read["version"]),
                "trial": read.get("trial") is True,
                "inputs": dict(read["inputs"]),
                "answer": dict(read["answer"]),
            }
            if 0 < decision["version"] < 10**9:  # type: ignore[operator]
                return _json(decision)
        except (LookupError, OverflowError, TypeError, ValueError):
            pass
        self.damaged += 1
        return None


def key(name: str) -> str:
    """As a pattern."""
    return pl.escape_regex(_json(name)) + ":"


def number(part: str, before: str) -> pl.Expr:
    """The first that follows this pattern."""
    found = pl.col(part).str.extract(before + _NUMBER, 0)  # far quicker than with a group
    return found.str.extract("[^:]*$", 0).cast(pl.Float64, strict=False)


def text(part: str, before: str) -> pl.Expr:
    """The first string or number that follows this pattern."""
    quoted = pl.col(part).str.extract(before + r'("(?:[^"\\]|\\.)*"|-?[0-9.]+)')
    return quoted.str.strip_prefix('"').str.strip_suffix('"').str.replace_many(_ESCAPES)


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


def _whole_lines(files: Sequence[Path]) -> Iterator[bytes]:
    """Small files share a piece. A last line that a crash cut short is passed over, since its answer was never sent."""
    held: list[bytes] = []
    size = 0
    for path in files:
        with opened(path) as file:
            while block := file.read(_PIECE_BYTES):
                block += file.readline()
                if not block.endswith(b"\n"):
                    block = block + b"\n" if block.endswith(b"}}") else block[: block.rfind(b"\n") + 1]
                held.append(block)
                size += len(block)
                if size >= _PIECE_BYTES:
                    yield b"".join(held)
                    held, size = [], 0
    if size:
        yield b"".join(held)
