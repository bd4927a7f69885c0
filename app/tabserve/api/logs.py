"""JSON logs, one object a line on standard error. Nothing a caller sent is ever written, apart from a request id."""

from __future__ import annotations

import atexit
import logging
import os
import sys
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime

import orjson

_STANDARD_ERROR = 2
_MOST_WAITING_LINES = 10_000
_UNBROKEN_BYTES = 4096  # a longer write to a pipe may be mixed with another worker's
_GATHER_SECONDS = 0.01
_LAST_LINES_SECONDS = 1


class _Writer:
    """Writes on a thread of its own, and drops lines rather than wait for a reader who has stopped reading."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lines: deque[bytes] = deque()
        self._dropped = 0
        self._wake = threading.Event()
        self._stopping = False
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()

    def add(self, line: bytes) -> None:
        if len(self._lines) >= _MOST_WAITING_LINES:
            self._dropped += 1
            return
        self._lines.append(line)
        if not self._wake.is_set():
            self._start_once()
            self._wake.set()

    def _start_once(self) -> None:
        with self._starting:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="logs", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        while self._lines or not self._stopping:
            self._wake.wait()
            if not self._stopping:
                self._wake.clear()
            self._write_waiting()
            time.sleep(_GATHER_SECONDS)

    def stop(self) -> None:
        self._stopping = True
        self._wake.set()
        if self._thread:
            self._thread.join(_LAST_LINES_SECONDS)

    def _write_waiting(self) -> None:
        text = bytearray()
        for _ in range(len(self._lines)):
            line = self._lines.popleft()
            if len(text) + len(line) > _UNBROKEN_BYTES:
                _write_out(text)
            text += line
        _write_out(text)
        dropped, self._dropped = self._dropped, 0
        if dropped:
            log("warning", "log lines dropped", lines=dropped)


def _write_out(text: bytearray) -> None:
    """Leaves `text` empty. A full disk or a closed pipe loses it, and nothing else."""
    with suppress(OSError):
        while text:
            del text[: os.write(_STANDARD_ERROR, text)]
    text.clear()


_WRITER = _Writer()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_WRITER.reset)  # threads do not survive a fork


@atexit.register
def flush_logs() -> None:
    """For a process that is about to end."""
    _WRITER.stop()


def log(level: str, event: str, **details: object) -> None:
    entry = {"time": datetime.now(UTC), "level": level, "event": event, **details}
    _WRITER.add(orjson.dumps(entry, default=str, option=orjson.OPT_APPEND_NEWLINE))


def crash_details(error: BaseException) -> dict[str, object]:
    """Where it happened but not its message, which may quote a field's value."""
    frames = traceback.extract_tb(error.__traceback__)
    stack = [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames]
    return {"error": type(error).__name__, "stack": stack}


class _JsonHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        details = crash_details(error) if error else {}
        log(record.levelname.lower(), record.getMessage().strip(), logger=record.name, **details)


def capture_library_logs() -> None:
    """Write libraries' logs and warnings as JSON too. Only for a process that is ours."""
    logging.basicConfig(handlers=[_JsonHandler()], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes bytes of malformed uploads
