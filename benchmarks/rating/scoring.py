"""`Model.score` with a rating table and with the blend, both fitted to French motor claim counts."""

from __future__ import annotations

import argparse
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_machine, print_table
from benchmarks.rating.cases import CASES
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.fitting.fit import fit
from tabserve_training.profiling import with_monitoring
from tabserve_training.project.opening import open_file
from tabserve_training.recipes import resolve_recipe
from tabserve_training.spec.overrides import Overrides

BATCHES = (1, 100, 10_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder of the public tables")
    parser.add_argument("--rows", type=int, default=100_000, help="how many policies both are fitted to")
    arguments = parser.parse_args()
    print_machine()
    case = CASES["French motor counts"]
    train, _ = next(case.splits(arguments.tables))
    with tempfile.TemporaryDirectory() as name:
        file = Path(name) / "train.parquet"
        train.head(arguments.rows).to_parquet(file, index=False)
        dataset = open_file(Store(Path(name)), "case", file, ReadOptions(), Overrides(case.target)).dataset

    models = []
    for recipe in ("default", "rating"):
        (fitted,) = fit(dataset, resolve_recipe(recipe, {}, dataset.rows), [np.arange(dataset.rows)], seed=0)
        models.append(with_monitoring(dataset, fitted, seed=0).model)
    lines = []
    for size in BATCHES:
        rows = dataset.request(np.arange(size))
        calls = max(2000 // size, 3)
        timers = [timeit.Timer(partial(model.score, rows), timer=time.thread_time) for model in models]
        blend, table = np.min([[timer.timeit(calls) for timer in timers] for _ in range(5)], axis=0) / calls / size
        lines.append([f"{size:,}", f"{1e6 * blend:.2f}", f"{1e6 * table:.2f}", f"{blend / table:.1f}"])
    print_table("CPU microseconds a row", ["Rows a call", "Blend", "Rating table", "Times as fast"], lines)


if __name__ == "__main__":
    main()
