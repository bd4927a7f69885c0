"""On French motor: whether a cap survives a retrain, what --toward does to prices, and how long a refit takes."""

from __future__ import annotations

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
from sklearn.metrics import mean_poisson_deviance

import tabserve
from benchmarks import commands
from benchmarks.common import met, print_machine, print_table
from tabserve.store.folder import Store
from tabserve_training.fitting.fit import fit
from tabserve_training.project.opening import open_named
from tabserve_training.recipes import resolve_recipe

TARGET = "ClaimNb"
NOTE = "Cap for young drivers"


def expected(models: Path, version: int, rows: pl.DataFrame) -> np.ndarray:
    return tabserve.load("motor", version, models=models).predict(rows)["prediction"].fill_null(np.nan).to_numpy()


def capped(models: Path, first: Path, second: pl.DataFrame) -> list[str]:
    """The youngest band's factor is cut by a tenth in the workbook."""
    file = models.parent / "tariff.xlsx"
    commands.tabserve("export", "motor", "-o", file, "--version", "1", "--models", models)
    workbook = openpyxl.load_workbook(file)
    cell = workbook["driv_age"]["E2"]
    cell.value = cap = round(0.9 * cell.value, 2)
    workbook.save(file)
    commands.tabserve("import", "motor", file, "--refit", "--note", NOTE, "--data", first, "--models", models)

    model = tabserve.train(second, name="motor", models=models, quiet=True)
    reasons = model.predict(model.example | {"driv_age": 19}, explain=True)["reasons"]
    (served,) = [reason["factor"] for reason in reasons if reason["field"] == "driv_age"]
    total = np.nansum(expected(models, model.version, second)) / second[TARGET].sum()
    has_note = NOTE in model.report.decode()
    return [f"{cap}", f"{served}, {met(served == cap)}", met(has_note), f"{total:.4f}, {met(abs(total - 1) <= 0.005)}"]


def toward(models: Path, second: pl.DataFrame, later: pl.DataFrame) -> list[list[str]]:
    old = expected(models, 1, later)
    fits = {"a fresh fit": {}, "--toward": {"toward": 1}, "--toward, --max-change 5": {"toward": 1, "max_change": 5}}
    answers = {"the first version": old}
    for name, options in fits.items():
        version = tabserve.train(second, name="motor", recipe="rating", models=models, quiet=True, **options).version
        answers[name] = expected(models, version, later)
    answered = np.isfinite(list(answers.values())).all(axis=0)
    rows = []
    for name, new in answers.items():
        moves = np.abs(new / old - 1)[answered]
        deviance = mean_poisson_deviance(later[TARGET].to_numpy()[answered], new[answered])
        rows.append([name, f"{np.median(moves):.1%}", f"{np.quantile(moves, 0.95):.1%}", f"{deviance:.5f}"])
    return rows


def refit_seconds(models: Path, rows: pl.DataFrame) -> float:
    """From rows in memory to a servable table, with every guess made again. The median of three."""
    file = models.parent / "timed.parquet"
    rows.write_parquet(file)
    project = open_named(Store(models), "motor", file)
    recipe = resolve_recipe("rating", {}, project.dataset.rows)
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        fit(project.dataset_for(recipe), recipe, [np.arange(project.dataset.rows)], seed=0)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="french-motor.parquet")
    parser.add_argument("--seed", type=int, default=0, help="deals the rows into three years")
    arguments = parser.parse_args()
    print_machine()
    policies = pl.read_parquet(arguments.table).drop("ClaimAmount")
    years = np.random.default_rng(arguments.seed).integers(0, 3, len(policies))
    first, second, later = (policies.filter(years == year) for year in range(3))
    with tempfile.TemporaryDirectory() as folder:
        models, file = Path(folder) / "models", Path(folder) / "first.parquet"
        first.write_parquet(file)
        tabserve.train(file, TARGET, name="motor", recipe="rating", models=models, quiet=True)
        header = ["Fit", "Median move", "95th percentile", "Deviance on the third part"]
        print_table("A retrain on the second part", header, toward(models, second, later))
        print_table("A cap after a retrain", ["Typed", "Served", "Note", "Total"], [capped(models, file, second)])
        timed = []
        for rows, limit in ((policies.sample(50_000, seed=0), 1), (policies, 10)):
            seconds = refit_seconds(models, rows)
            timed.append([f"{len(rows):,}", f"{seconds:.2f}, {met(seconds < limit)}"])
        print_table("A refit without folds", ["Rows", "Seconds"], timed)


if __name__ == "__main__":
    main()
