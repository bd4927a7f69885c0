"""Good single rows among slow, huge and vanishing clients, against one worker at its default limits. Needs Linux."""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import re
import subprocess
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import tabserve
from benchmarks.common import MODELS, ROOT, met, print_machine, print_table
from benchmarks.serving.clients import Client, crowd, visit
from benchmarks.serving.measure import LOAD_CORE, SERVER_CORE, resident_mb
from benchmarks.serving.servers import PORT
from benchmarks.serving.workloads import TABSERVE

_MODEL = "california-housing"
_GOOD_RATE = 100
_REST_SECONDS = 1  # between a client's visits, which bounds the load
_POD = (ROOT / "deploy" / "kubernetes" / "base" / "tabserve.yaml").read_text()


@dataclass
class Outcome:
    latencies: list[float]
    """Of the good rows, in milliseconds; infinite for one that got no answer."""
    endings: dict[str, Counter[str]]
    peak_megabytes: float
    stop_seconds: float


def good_rows(body: bytes, seconds: float) -> list[float]:
    """In a process of its own, so that the other clients' work is not in its times. It reconnects every second."""
    latencies: list[float] = []
    connection = HTTPConnection("127.0.0.1", PORT, timeout=30)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        started = time.perf_counter()
        try:
            connection.request("POST", f"/predict/{_MODEL}", body)
            answered = "prediction" in json.load(connection.getresponse())
        except (OSError, HTTPException):
            answered = False
        latencies.append((time.perf_counter() - started) * 1000 if answered else np.inf)
        if not answered or len(latencies) % _GOOD_RATE == 0:
            connection.close()
        time.sleep(1 / _GOOD_RATE)
    return latencies


async def keep_visiting(client: Client, endings: Counter[str]) -> None:
    while True:
        ending = await visit(client)
        if ending == "not connected":
            return
        endings[ending] += 1
        await asyncio.sleep(_REST_SECONDS)


async def storm(server: subprocess.Popen[bytes], pool: ProcessPoolExecutor, row: dict, seconds: float) -> Outcome:
    endings: dict[str, Counter[str]] = defaultdict(Counter)
    tasks = []
    for name, (count, client) in crowd(row).items():
        tasks += [asyncio.create_task(keep_visiting(client, endings[name])) for _ in range(count)]
    good = pool.submit(good_rows, json.dumps(row).encode(), seconds)
    peak_with_children = 0.0
    while not good.done():
        peak_with_children = max(peak_with_children, resident_mb(server.pid))
        await asyncio.sleep(0.1)
    peak_kilobytes = _number(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())

    stopping = time.monotonic()
    server.terminate()  # with the crowd still there
    await asyncio.to_thread(server.wait, 180)
    stop_seconds = time.monotonic() - stopping
    for task in tasks:
        task.cancel()
    return Outcome(good.result(), endings, max(peak_kilobytes / 1024, peak_with_children), stop_seconds)


def _number(pattern: str, text: str) -> int:
    found = re.search(pattern, text)
    assert found, pattern
    return int(found[1])


def report(quiet: list[float], outcome: Outcome, status: int) -> None:
    rows = []
    for name, endings in outcome.endings.items():
        counts = [f"{count:,} × {ending}" for ending, count in endings.most_common()]
        rows.append([name, ", ".join(counts)])
    print_table("How the other clients' visits ended", ["Client", "Endings"], rows)

    memory = 1024 * _number(r"limits: .* memory: (\d+)Gi", _POD)
    grace = _number(r"terminationGracePeriodSeconds: (\d+)", _POD) - _number(r'\[sleep, "(\d+)"\]', _POD)
    sent = len(outcome.latencies)
    answered = int(np.isfinite(outcome.latencies).sum())
    has_stopped = outcome.stop_seconds < grace and status == 0
    rows = [
        ["Peak memory, MB", f"under {memory}", f"{outcome.peak_megabytes:.0f}", met(outcome.peak_megabytes < memory)],
        ["Good single rows answered", "all", f"{answered:,} of {sent:,}", met(answered == sent)],
        ["Seconds from SIGTERM to a clean exit", f"under {grace}", f"{outcome.stop_seconds:.1f}", met(has_stopped)],
    ]
    for percent in (50, 99):
        alone, among = (np.percentile(each, percent, method="higher") for each in (quiet, outcome.latencies))
        rows.append([f"p{percent} ms, quiet and among the others", "", f"{alone:.1f}, {among:.1f}", ""])
    print_table("One worker at its default limits", ["Measure", "Target", "Measured", ""], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    seconds = parser.parse_args().seconds
    print_machine()
    row = tabserve.load(_MODEL, models=MODELS).example
    body = json.dumps(row).encode()
    command = ["taskset", "-c", SERVER_CORE, TABSERVE, "serve", "--examples", "--port", str(PORT)]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    try:
        if not server.stdout or not server.stdout.readline():
            raise RuntimeError(f"The server did not start: is port {PORT} in use?")
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            pool.submit(good_rows, body, 1).result()  # waits for the server to be ready
            pool.submit(os.sched_setaffinity, 0, {int(LOAD_CORE)}).result()
            os.sched_setaffinity(0, {int(LOAD_CORE)})
            quiet = pool.submit(good_rows, body, min(10, seconds / 4)).result()
            outcome = asyncio.run(storm(server, pool, row, seconds))
    finally:
        server.kill()
    report(quiet, outcome, server.wait())


if __name__ == "__main__":
    main()
