"""How time and memory grow with the table, through the real commands."""

from __future__ import annotations

import tempfile
from pathlib import Path

from benchmarks.commands import Cost, in_own_process, tabserve
from benchmarks.common import MODELS, met, print_machine, print_table

SCORED_ROWS = (200_000, 2_000_000)
TRAINED_ROWS = (50_000, 500_000)


def write_tables(folder: Path) -> None:
    import numpy as np
    import polars as pl

    housing = pl.read_csv(MODELS / "california-housing" / "data.csv.gz")
    for rows in SCORED_ROWS:
        housing.sample(rows, with_replacement=True, seed=0).write_csv(folder / f"score-{rows}.csv")
    generator = np.random.default_rng(0)
    for rows in TRAINED_ROWS:
        numbers = generator.normal(size=(24, rows)).round(4)
        codes = generator.integers(12, size=(6, rows))
        interaction = np.sin(2 * numbers[8]) * numbers[9]
        y = numbers[:8].sum(0) + interaction + codes[0] % 3 + generator.normal(size=rows)
        columns = {f"x{n}": column for n, column in enumerate(numbers)}
        columns |= {f"kind{n}": np.array(list("abcdefghijkl"))[column] for n, column in enumerate(codes)}
        pl.DataFrame(columns | {"y": y.round(4)}).write_csv(folder / f"train-{rows}.csv")


def growth(label: str, small: Cost, large: Cost, times: int, megabytes: int) -> list[str]:
    ratio = large.seconds / small.seconds
    seconds = f"{small.seconds:.1f}, {large.seconds:.1f}"
    memory = f"{small.megabytes:,.0f}, {large.megabytes:,.0f}"
    verdict = met(ratio <= times and large.megabytes <= megabytes)
    return [label, seconds, f"{ratio:.1f}", memory, f"{times} times, {megabytes:,} MB", verdict]


def main() -> None:
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        in_own_process(write_tables, folder)
        predict = ["predict", "california-housing", "-o", folder / "out.csv", "--models", MODELS]
        train = ["train", "--target", "y", "--models", folder]
        scoring = [tabserve(*predict, folder / f"score-{rows}.csv") for rows in SCORED_ROWS]
        training = [tabserve(*train, folder / f"train-{rows}.csv") for rows in TRAINED_ROWS]
    rows = [
        growth("Scoring 200,000 and 2,000,000 housing rows", *scoring, 11, 500),
        growth("Training on 50,000 and 500,000 rows of 30 columns", *training, 10, 4000),
    ]
    print_table("Ten times the rows", ["Work", "Seconds", "Ratio", "Peak MB", "Target", ""], rows)


if __name__ == "__main__":
    main()
