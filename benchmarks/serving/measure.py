"""Starting a server on one core and loading it from another."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.serving.servers import PEERS, PORT, Server
from benchmarks.serving.workloads import Request, Workloads

SERVER_CORE, LOAD_CORE = map(str, sorted(os.sched_getaffinity(0))[:2])
_START_SECONDS = 120


@contextmanager
def running(server: Server, work: Workloads) -> Iterator[tuple[int, float]]:
    """Yields the process id, and the seconds from launch to the first prediction."""
    env = os.environ | server.env | {"BENCHMARK_WEIGHTS": str(work.weights), "OPENBLAS_NUM_THREADS": "1"}
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        command = ["taskset", "-c", SERVER_CORE, *server.command]
        process = subprocess.Popen(command, cwd=PEERS, env=env, stdout=log, stderr=log)
        try:
            while not _answers(server.requests["single"]):
                if process.poll() is not None or time.perf_counter() - started > _START_SECONDS:
                    log.seek(0)
                    raise RuntimeError(f"{' '.join(server.command)} did not start:\n{log.read()[-3000:]}")
                time.sleep(0.01)
            yield process.pid, time.perf_counter() - started
        finally:
            for member in _family(process.pid):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()
            if server.leavings:
                shutil.rmtree(server.leavings, ignore_errors=True)
            time.sleep(0.3)


def check_answer(request: Request, work: Workloads) -> None:
    headers, body = _post(request)
    if length := headers.get("inference-header-content-length"):
        answers = np.frombuffer(body, "<f8", len(work.rows), int(length))
    elif "outputs" in (answer := json.loads(body)):
        answers = answer["outputs"][0]["data"]
    else:
        answers = [
            each["prediction"] if isinstance(each, dict) else each for each in answer.get("predictions", [answer])
        ]
    assert len(answers) in (1, len(work.rows))
    np.testing.assert_allclose(answers, work.expected[: len(answers)], atol=1e-3)


def load(request: Request, connections: int, seconds: int) -> dict[str, float]:
    with tempfile.NamedTemporaryFile() as body:
        body.write(request.body)
        body.flush()
        command = ["taskset", "-c", LOAD_CORE, "wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s"]
        command += ["-s", str(Path(__file__).with_name("post.lua")), _url(request), "--", body.name]
        command += [part for header in request.headers.items() for part in header]
        result = json.loads(subprocess.check_output(command).splitlines()[-1])
    if result["errors"]:
        raise RuntimeError(f"{result['errors']} requests to {request.path} failed")
    _post(request)  # waits out whatever wrk left queued
    return result | {"rate": result["requests"] / result["seconds"]}


def cpu_seconds(pid: int) -> float:
    times = [process.cpu_times() for process in _family(pid)]
    return sum(each.user + each.system for each in times)


def resident_mb(pid: int) -> float:
    return sum(process.memory_info().rss for process in _family(pid)) / 1e6


def _family(pid: int) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [parent := psutil.Process(pid), *parent.children(recursive=True)]
    return []


def _url(request: Request) -> str:
    return f"http://127.0.0.1:{PORT}{request.path}"


def _post(request: Request) -> tuple[dict[str, str], bytes]:
    with urllib.request.urlopen(
        urllib.request.Request(_url(request), request.body, request.headers), timeout=60
    ) as reply:
        return {name.lower(): value for name, value in reply.headers.items()}, reply.read()


def _answers(request: Request) -> bool:
    with suppress(OSError):
        return bool(_post(request))
    return False
