"""JSON logs, one object a line on standard error. Nothing a caller sent is ever written, apart from a request id."""

from __future__ import annotations

import logging
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime

import orjson


def log(level: str, event: str, **details: object) -> None:
    line = orjson.dumps({"time": datetime.now(UTC), "level": level, "event": event, **details}, default=str)
    with suppress(OSError):  # a full disk or a closed pipe must not fail requests
        sys.stderr.buffer.write(line + b"\n")
        sys.stderr.buffer.flush()


def crash_details(error: BaseException) -> dict[str, object]:
    """Where it happened but not its message, which may quote a field's value."""
    frames = traceback.extract_tb(error.__traceback__)
    return {"error": type(error).__name__, "stack": [f"{f.filename}:{f.lineno} in {f.name}" for f in frames]}


class _JsonHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        details = crash_details(error) if error else {}
        log(record.levelname.lower(), record.getMessage().strip(), logger=record.name, **details)


def capture_library_logs() -> None:
    logging.basicConfig(handlers=[_JsonHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes bytes of malformed uploads
