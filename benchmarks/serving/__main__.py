"""Alternate the servers over several rounds, and print medians. Needs Linux, two cores and wrk."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.common import print_machine
from benchmarks.serving.measure import LOAD_CORE, check_answer, cpu_seconds, load, resident_mb, running
from benchmarks.serving.report import SOAK_REQUESTS, Figures, print_figures, print_targets
from benchmarks.serving.servers import CONNECTIONS, TITLES, Server, server_named
from benchmarks.serving.workloads import BATCH_ROWS, Request, Workloads


def measure(server: Server, work: Workloads, seconds: int, by_cpu: bool) -> Figures:
    def rate(request: Request, connections: int) -> float:
        before = cpu_seconds(pid)
        result = load(request, connections, seconds)
        return result["requests"] / (cpu_seconds(pid) - before) if by_cpu else result["rate"]

    with running(server, work) as (pid, ready):
        for request in server.requests.values():
            if request.checked:
                check_answer(request, work)
        single = server.requests["single"]
        load(single, 4, 1)
        figures = {"ready": ready, "single": rate(single, CONNECTIONS)}
        alone = load(single, 1, seconds)
        figures |= {"p50": alone["p50_ms"], "p99": alone["p99_ms"], "memory": resident_mb(pid)}
        for name, request in server.requests.items():
            if name in ("named", "tensor"):
                figures[name] = rate(request, 4) * BATCH_ROWS
            elif name != "single":
                figures[name] = load(request, 1, min(seconds, 2))["p50_ms"]
    return figures


def soak(server: Server, work: Workloads) -> tuple[float, float]:
    """Resident memory after a warm-up, and after many more requests."""
    with running(server, work) as (pid, _):
        load(server.requests["single"], CONNECTIONS, 2)
        before, sent = resident_mb(pid), 0.0
        while sent < SOAK_REQUESTS:
            sent += load(server.requests["single"], CONNECTIONS, 5)["requests"]
        return before, resident_mb(pid)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=TITLES, help="these servers, and no soak")
    parser.add_argument("--cpu-time", action="store_true", help="rates a second of the server's CPU, on a busy machine")
    parser.add_argument("--folder", type=Path, help="keep the trained network here, for the next run")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)).resolve()
        work = Workloads(folder)
        servers = {name: server_named(name, work) for name in arguments.only or TITLES}
        os.sched_setaffinity(0, {int(LOAD_CORE)})
        rounds = []
        for number in range(arguments.rounds):
            print(f"Round {number + 1}", file=sys.stderr)
            order = reversed(servers) if number % 2 else servers
            rounds.append({})
            for name in order:
                rounds[-1][name] = measure(servers[name], work, arguments.seconds, arguments.cpu_time)
        print_figures(rounds)
        print_targets(rounds, None if arguments.only else soak(servers["examples"], work))


if __name__ == "__main__":
    main()
