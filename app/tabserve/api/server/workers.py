"""Running the service in one process, or in several under a parent.

Each worker holds one end of a pipe, and stops when the other end closes: because the parent says so, or has died.
"""

from __future__ import annotations

import multiprocessing
import shutil
import signal
import socket
import tempfile
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection as Pipe
from multiprocessing.connection import wait
from pathlib import Path

from tabserve.api.logs import capture_library_logs, flush_logs, log
from tabserve.api.settings import Settings
from tabserve.common.errors import TabserveError

_POLL_SECONDS = 0.1
_LAST_SECONDS = 6  # beyond `stop_seconds`, and beyond a worker's own deadline


def run(settings: Settings, listener: socket.socket) -> None:
    capture_library_logs()
    if settings.workers == 1:
        from tabserve.api.server.process import Server  # a parent has no need of the application

        Server(settings).serve_until_stopped(listener)
        return
    with _shared_folder() as folder:
        _supervise(settings, listener, Path(folder))


def _shared_folder() -> tempfile.TemporaryDirectory[str]:
    try:
        return tempfile.TemporaryDirectory(prefix="tabserve-metrics-")
    except OSError as error:
        raise TabserveError(
            f"Several workers need a temporary folder for their metrics ({error.strerror}). Free some room, or set "
            "TMPDIR to another folder."
        ) from None


class _Worker:
    def __init__(self, settings: Settings, listener: socket.socket, folder: Path) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, their_end = context.Pipe()
        self.process = context.Process(target=_work, args=(settings, listener, folder, their_end))
        self.process.start()
        their_end.close()

    def had_started(self) -> bool:
        """To be asked once it has ended."""
        try:
            return bool(self.pipe.recv_bytes())
        except (EOFError, OSError):
            return False


def _supervise(settings: Settings, listener: socket.socket, folder: Path) -> None:
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: signals.append(number))
    workers = [_Worker(settings, listener, folder) for _ in range(settings.workers)]
    try:
        while not signals:
            wait([worker.process.sentinel for worker in workers], _POLL_SECONDS)
            for position, worker in enumerate(workers):
                if worker.process.is_alive() or signals:
                    continue
                status = worker.process.exitcode
                if not worker.had_started():
                    raise TabserveError(f"A worker ended with status {status} before it could serve.")
                log("error", "worker replaced", status=status)
                workers[position] = _Worker(settings, listener, folder)
    finally:
        listener.close()  # left open here, it would queue connections that no worker will ever answer
        _stop(workers, settings.stop_seconds + _LAST_SECONDS)


def _stop(workers: list[_Worker], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for worker in workers:
        worker.pipe.close()
    for worker in workers:
        worker.process.join(max(0, deadline - time.monotonic()))
        worker.process.kill()


def _work(settings: Settings, listener: socket.socket, folder: Path, pipe: Pipe) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # until the server listens for it, it is the parent's to handle
    from tabserve.api.server.process import Server

    capture_library_logs()
    server = Server(settings.model_copy(update={"metrics_folder": folder}))
    with suppress(OSError):
        pipe.send_bytes(b"started")

    def follow_parent() -> None:
        with suppress(EOFError, OSError):
            pipe.recv_bytes()
        server.should_exit = True

    threading.Thread(target=follow_parent, daemon=True).start()
    server.serve_until_stopped(listener)
    parent = multiprocessing.parent_process()
    if parent and not parent.is_alive():
        shutil.rmtree(folder, ignore_errors=True)
    flush_logs()  # a child process runs no exit handlers
