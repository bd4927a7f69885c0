"""`tabserve predict` against a three-line script of pandas and CatBoost."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
import tomllib
from pathlib import Path

from benchmarks.commands import Cost, in_own_process, measure, tabserve
from benchmarks.common import MODELS, ROOT, met, print_machine, print_table

HOUSING = MODELS / "california-housing"
CORES = 2
MOST_MEGABYTES = 500

SCRIPT = """
import sys, catboost, pandas
model, table = catboost.CatBoostRegressor().load_model(sys.argv[1]), pandas.read_csv(sys.argv[2])
table.assign(prediction=model.predict(table[model.feature_names_])).to_csv(sys.argv[3], index=False)
"""


def prepare(folder: Path, sizes: list[int]) -> None:
    import catboost
    import pandas as pd

    housing = pd.read_csv(HOUSING / "data.csv.gz")
    target = tomllib.loads((HOUSING / "model.toml").read_text("utf-8"))["target"]["column"]
    y = housing.pop(target)
    trees = catboost.CatBoostRegressor(verbose=False, allow_writing_files=False).fit(housing, y)
    trees.save_model(folder / "trees.cbm")
    for rows in sizes:
        housing.sample(rows, replace=True, random_state=0).to_csv(folder / f"{rows}.csv", index=False)


def predict(checkout: Path, table: Path, *options: str) -> Cost:
    """As `checkout` has the command, with its own example."""
    places = ["-o", table.with_name("out.csv"), "--models", checkout / "models"]
    return tabserve("predict", HOUSING.name, table, *places, *options, checkout=checkout)


def compare(title: str, rows: int, costs: dict[str, Cost], target: float) -> None:
    """The first of `costs` is ours, and the second its rival."""
    lines = []
    for label, cost in costs.items():
        rate = rows / cost.seconds
        lines.append(
            [label, f"{cost.seconds:.1f}", f"{cost.cpu_seconds:.1f}", f"{rate:,.0f}", f"{cost.megabytes:,.0f}"]
        )
    print_table(title, ["", "Seconds", "CPU seconds", "Rows a second", "Peak MB"], lines)
    ours, baseline = costs.values()
    ratio = baseline.seconds / ours.seconds
    verdict = met(ratio >= target and ours.megabytes <= MOST_MEGABYTES)
    print(f"\n{ratio:.2f} times the rate. The target is {target} times, within {MOST_MEGABYTES} MB: {verdict}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])

    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), arguments.rows
        in_own_process(prepare, folder, [rows])
        table = folder / f"{rows}.csv"
        script = [sys.executable, "-c", SCRIPT, folder / "trees.cbm", table, folder / "out.csv"]
        costs = {"tabserve predict": predict(ROOT, table), "pandas and CatBoost": measure(script)}
        compare(f"{rows:,} housing rows, CSV to CSV on {CORES} cores", rows, costs, target=1)


if __name__ == "__main__":
    main()
