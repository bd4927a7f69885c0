"""Alternate the servers over several rounds, and print medians. Needs Linux, two cores and wrk."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.common import met, print_machine, print_table
from benchmarks.serving.measure import LOAD_CORE, check_answer, load, resident_mb, running
from benchmarks.serving.servers import BENTOML, EXAMPLES, KERAS, MLSERVER, ONNX, OURS, Server, servers
from benchmarks.serving.workloads import BATCH_ROWS, Workloads

Round = dict[str, dict[str, float]]
SOAK_REQUESTS = 200_000
COLUMNS = {
    "single": ("Rows/s, 16 connections", ",.0f"),
    "p50": ("p50 ms, 1 connection", ".2f"),
    "p99": ("p99 ms", ".2f"),
    "named": ("Rows/s, 1,000 named", ",.0f"),
    "tensor": ("Rows/s, 1,000 as a tensor", ",.0f"),
    "ready": ("Ready, s", ".2f"),
    "memory": ("Resident MB", ".0f"),
}


def measure(server: Server, work: Workloads, seconds: int) -> dict[str, float]:
    with running(server, work) as (pid, ready):
        for request in server.requests.values():
            if request.checked:
                check_answer(request, work)
        single = server.requests["single"]
        load(single, 4, 1)
        figures = {"ready": ready, "single": load(single, 16, seconds)["rate"]}
        alone = load(single, 1, seconds)
        figures |= {"p50": alone["p50_ms"], "p99": alone["p99_ms"], "memory": resident_mb(pid)}
        for name, request in server.requests.items():
            if name in ("named", "tensor"):
                figures[name] = load(request, 4, seconds)["rate"] * BATCH_ROWS
            elif name != "single":
                figures[name] = load(request, 1, 2)["p50_ms"]
    return figures


def soak(server: Server, work: Workloads) -> tuple[float, float]:
    """Resident memory after a warm-up, and after 200,000 more requests."""
    with running(server, work) as (pid, _):
        load(server.requests["single"], 16, 2)
        before, sent = resident_mb(pid), 0.0
        while sent < SOAK_REQUESTS:
            sent += load(server.requests["single"], 16, 5)["requests"]
        return before, resident_mb(pid)


def report(rounds: list[Round], before: float, after: float) -> None:
    def middle(name: str, key: str) -> float:
        return median(each[name][key] for each in rounds)

    def target(
        label: str, ours: str, key: str, theirs: str, bound: float, their_key: str = "", most: bool = False
    ) -> list[str]:
        ratio = median(each[ours][key] / each[theirs][their_key or key] for each in rounds)
        return [
            label,
            f"at {'most' if most else 'least'} {bound:g}",
            f"{ratio:,.2f}",
            met(ratio <= bound if most else ratio >= bound),
        ]

    rows = [
        [name, *(format(middle(name, key), style) if key in figures else "" for key, (_, style) in COLUMNS.items())]
        for name, figures in rounds[0].items()
    ]
    print_table(f"Medians of {len(rounds)} rounds", ["Server", *(title for title, _ in COLUMNS.values())], rows)
    steadiest = min((MLSERVER, ONNX, BENTOML, KERAS), key=lambda name: middle(name, "p99"))
    targets = [
        target("Single rows / MLServer", OURS, "single", MLSERVER, 2.5),
        target(f"Single rows / {ONNX}", OURS, "single", ONNX, 1.5),
        target(f"Single rows / {KERAS}", OURS, "single", KERAS, 300),
        target(f"p99 / the best peer's ({steadiest})", OURS, "p99", steadiest, 1, most=True),
        target(f"1,000 named rows / {ONNX}", OURS, "named", ONNX, 2),
        target("1,000 rows as a binary tensor / MLServer", OURS, "tensor", MLSERVER, 2),
        target("Housing ensemble, single rows / MLServer with the small network", EXAMPLES, "single", MLSERVER, 1),
        target("Time to start with the four examples / MLServer", EXAMPLES, "ready", MLSERVER, 1, most=True),
        target("One explained housing row / a batch of 256", EXAMPLES, "explained", EXAMPLES, 2, "256 rows", most=True),
        [
            f"Resident MB before and after {SOAK_REQUESTS:,} requests",
            "at most 100, flat",
            f"{before:.1f}, {after:.1f}",
            met(after <= min(100, before + 1)),
        ],
    ]
    print_table("Median ratios within a round", ["Measure", "Target", "Measured", ""], targets)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=3)
    arguments = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        work = Workloads(Path(folder))
        contenders = servers(work)
        os.sched_setaffinity(0, {int(LOAD_CORE)})
        rounds = []
        for number in range(arguments.rounds):
            print(f"Round {number + 1}", file=sys.stderr)
            order = contenders[::-1] if number % 2 else contenders
            rounds.append({server.name: measure(server, work, arguments.seconds) for server in order})
        report(rounds, *soak(next(server for server in contenders if server.name == EXAMPLES), work))


if __name__ == "__main__":
    main()
