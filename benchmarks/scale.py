"""How time and memory grow with the table, through the real commands."""

from __future__ import annotations

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import MODELS, met, print_machine, print_table


def write_tables(folder: Path) -> None:
    import numpy as np
    import polars as pl

    housing = pl.read_csv(MODELS / "california-housing" / "data.csv.gz")
    for rows in (200_000, 2_000_000):
        housing.sample(rows, with_replacement=True, seed=0).write_csv(folder / f"score-{rows}.csv")
    generator = np.random.default_rng(0)
    for rows in (50_000, 500_000):
        numbers, codes = generator.normal(size=(24, rows)).round(4), generator.integers(12, size=(6, rows))
        y = numbers[:8].sum(0) + np.sin(2 * numbers[8]) * numbers[9] + codes[0] % 3 + generator.normal(size=rows)
        columns = {f"x{n}": column for n, column in enumerate(numbers)}
        columns |= {f"kind{n}": np.array(list("abcdefghijkl"))[column] for n, column in enumerate(codes)}
        pl.DataFrame(columns | {"y": y.round(4)}).write_csv(folder / f"train-{rows}.csv")


def run(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("tabserve"), *map(str, arguments)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def growth(label: str, small: tuple[float, float], large: tuple[float, float], times: int, megabytes: int) -> list[str]:
    ratio = large[0] / small[0]
    figures = [f"{small[0]:.1f}, {large[0]:.1f}", f"{ratio:.1f}", f"{small[1]:,.0f}, {large[1]:,.0f}"]
    return [label, *figures, f"{times} times, {megabytes:,} MB", met(ratio <= times and large[1] <= megabytes)]


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, because a child's peak memory starts from its parent's.
        writer = multiprocessing.Process(target=write_tables, args=(folder,))
        writer.start()
        writer.join()
        scoring = [
            run(
                "predict",
                "california-housing",
                folder / f"score-{rows}.csv",
                "-o",
                folder / "out.csv",
                "--models",
                MODELS,
            )
            for rows in (200_000, 2_000_000)
        ]
        training = [
            run("train", folder / f"train-{rows}.csv", "--target", "y", "--models", folder)
            for rows in (50_000, 500_000)
        ]
    rows = [
        growth("Scoring 200,000 and 2,000,000 housing rows", *scoring, 11, 500),
        growth("Training on 50,000 and 500,000 rows of 30 columns", *training, 10, 4000),
    ]
    print_table("Ten times the rows", ["Work", "Seconds", "Ratio", "Peak MB", "Target", ""], rows)


if __name__ == "__main__":
    main()
