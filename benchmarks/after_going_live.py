"""Replay and evaluate at ten times the rows: `python -m benchmarks.after_going_live [--rows N]`."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import orjson
import polars as pl

import tabserve
from benchmarks.common import MODELS, met, print_machine, print_table

NAME = "california-housing"
_TABSERVE = Path(sys.executable).with_name("tabserve")
_MOST_TIME = 12
_MOST_REPLAY_MEMORY = 1.1
# A child's peak memory starts from its parent's, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def housing_rows(count: int) -> pl.DataFrame:
    return pl.read_csv(MODELS / NAME / "data.csv.gz").sample(count, with_replacement=True, seed=0)


def write_log(table: pl.DataFrame, path: Path) -> None:
    model = tabserve.load(NAME, models=MODELS)
    inputs = table.select(field.column for field in model.inputs)
    with path.open("wb") as log:
        for part in inputs.iter_slices():
            requests = part.to_dicts()
            for request, answer in zip(requests, model.predict(requests)["predictions"], strict=True):
                line = {**model.identity, "inputs": request, "answer": model.identity | answer}
                log.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))


def cost_of(*arguments: str | Path) -> Cost:
    start = time.perf_counter()
    command = [sys.executable, "-c", _MEASURE, _TABSERVE, *arguments, "--models", MODELS]
    peak = int(subprocess.check_output(command))
    return Cost(time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10))


def measure(count: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        table = housing_rows(count)
        table.write_csv(Path(folder, "table.csv"))
        write_log(table, Path(folder, "log.jsonl"))
        return {
            "replay": cost_of("replay", folder),
            "evaluate": cost_of("evaluate", NAME, Path(folder, "table.csv")),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="of the smaller run")
    count = parser.parse_args().rows
    small, large = measure(count), measure(10 * count)

    rows = []
    for command in small:
        time_ratio = large[command].seconds / small[command].seconds
        memory_ratio = large[command].megabytes / small[command].megabytes
        is_met = time_ratio <= _MOST_TIME and (command != "replay" or memory_ratio <= _MOST_REPLAY_MEMORY)
        costs = [f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB" for cost in (small[command], large[command])]
        rows.append([command, *costs, f"{time_ratio:.1f}", f"{memory_ratio:.2f}", met(is_met)])
    print_machine()
    header = ["Command", f"{count:,} rows", f"{10 * count:,} rows", "Times as long", "Times the memory", "Target"]
    print_table("Replay and evaluate", header, rows)


if __name__ == "__main__":
    main()
