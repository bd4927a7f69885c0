"""Many levels and text, against CatBoost with its own categorical and text features, on one split of each table."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path

import catboost
import numpy as np
import polars as pl

import tabserve
from benchmarks.accuracy.baselines import expected
from benchmarks.common import print_machine, print_table
from benchmarks.serving.single_rows import requests_a_second
from tabserve.common.arrays import Floats, Indices
from tabserve.common.figures import figure
from tabserve.families.metrics import METRIC_NAMES
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.data.dataset import Dataset
from tabserve_training.fitting.fit import fit
from tabserve_training.project.opening import open_file
from tabserve_training.recipes import resolve_recipe
from tabserve_training.spec.overrides import Overrides
from tests.helpers import serving

JOBS = ["driver", "nurse", "teacher", "clerk", "builder", "chef", "manager", "engineer"]
FORMULAS = ["a=x0 / (5 + x1)", "b=x2 * x3", "c=max(x0, x4)", "d=abs(x1 - x2)", "e=x3 if x4 > 0 else x0"]


def made_up(rows: int, levels: int) -> pl.DataFrame:
    """Five numbers, a job, and a dealer whose levels differ in size and in effect. The id has no effect."""
    generator = np.random.default_rng(levels)
    numbers = generator.normal(size=(rows, 5))
    sizes = generator.lognormal(0, 0.7, levels)
    dealers = generator.choice(levels, rows, p=sizes / sizes.sum())
    logit = numbers @ [0.7, -0.5, 0.3, 0.2, 0] + 0.4 * numbers[:, 0] * numbers[:, 1] - 1.2
    logit += 0.8 * generator.normal(size=levels)[dealers]
    columns = {f"x{position}": column.round(3) for position, column in enumerate(numbers.T)}
    columns["dealer"] = [f"d{dealer}" for dealer in dealers]
    columns["tag"] = [f"t{tag}" for tag in generator.integers(rows // 10, size=rows)]
    columns["job"] = [f"{job} at firm {firm}" for job, firm in zip(generator.choice(JOBS, rows), dealers, strict=True)]
    return pl.DataFrame(columns | {"bad": (generator.logistic(size=rows) < logit) * 1})


@dataclass(frozen=True)
class Case:
    table: Callable[[Path], pl.DataFrame]
    target: str = "bad"
    options: dict[str, list[str]] = field(default_factory=dict)
    has_rival: bool = True


def read(name: str, folder: Path) -> pl.DataFrame:
    (path,) = folder.rglob(name)
    return pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path)


CASES = {
    "applications": Case(partial(read, "applications.csv.gz"), options={"text": ["job_title"]}),
    "500 levels": Case(lambda _: made_up(20_000, 500), options={"ignore": ["tag", "job"]}),
    "500 levels, with random ids": Case(lambda _: made_up(20_000, 500), options={"ignore": ["job"]}, has_rival=False),
    "20,000 levels": Case(lambda _: made_up(120_000, 20_000), options={"ignore": ["tag", "job"]}),
    "french-game-2017": Case(
        partial(read, "french-game-2017.parquet"), "claim_amount", {"use": ["drv_sex1", "drv_sex2"]}
    ),
}


def catboost_expected(table: pl.DataFrame, dataset: Dataset, train: Indices, test: Indices) -> Floats:
    """At its defaults, on the columns that we use as the table has them, and stopped early on a fifth of the rows."""
    kinds = {kind: [own.column for own in dataset.inputs if own.type == kind] for kind in ("category", "text")}
    words = pl.col(*kinds["category"], *kinds["text"]).cast(pl.String).fill_null("")
    frame = table.select(own.column for own in dataset.inputs).with_columns(words).to_pandas()
    is_binary = dataset.family.task == "binary"
    level = 1.0 if is_binary else dataset.y[train].mean()

    def pool(rows: Indices) -> catboost.Pool:
        return catboost.Pool(frame.iloc[rows], dataset.y[rows] / level, kinds["category"], kinds["text"])

    loss = "Logloss" if is_binary else f"Tweedie:variance_power={dataset.family.power}"
    model = catboost.CatBoost({"loss_function": loss, "verbose": False, "allow_writing_files": False})
    watched, known = np.split(train, [len(train) // 5])
    model.fit(pool(known), eval_set=pool(watched), early_stopping_rounds=50)
    return level * model.predict(pool(test), "Probability" if is_binary else "Exponent")


def measure(name: str, folder: Path) -> list[str]:
    case = CASES[name]
    table = case.table(folder)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "table.parquet")
        table.write_parquet(path)
        overrides = Overrides(case.target, **case.options)
        dataset = open_file(Store(Path(scratch)), "table", path, ReadOptions(), overrides).dataset
    test, train = np.split(np.random.default_rng(0).permutation(dataset.rows), [dataset.rows // 4])
    recipe = resolve_recipe("default", {}, replace(dataset.rows, rows=len(train)))
    (fitted,) = fit(dataset, recipe, [np.sort(train)], seed=0)
    metric = dataset.family.deciding_metric

    def error(predicted: Floats) -> float:
        return dataset.family.measure(dataset.outcomes.take(test), predicted)[metric]

    ours = error(expected(fitted.model, dataset, test))
    cells = [name, METRIC_NAMES[metric], figure(ours, 5)]
    if not case.has_rival:
        return [*cells, "", ""]
    theirs = error(catboost_expected(table, dataset, train, test))
    return [*cells, figure(theirs, 5), f"{ours / theirs:.3f}"]


def train_for_speed(models: Path) -> None:
    """Two models of one table, for the single-row rate: `plain` has only the numbers."""
    table = made_up(120_000, 20_000).drop("tag")
    tabserve.train(table.drop("dealer", "job"), "bad", name="plain", models=models, quiet=True)
    tabserve.train(table, "bad", name="rich", models=models, text=["job"], derive=FORMULAS, quiet=True)


def print_speed(models: Path) -> None:
    names = ("plain", "rich")
    with serving("--models", models) as server:
        for name in names:
            (models / f"{name}.json").write_text(json.dumps(server.get(f"/models/{name}").json()["example"]))
        rates = {name: [] for name in names}
        for connections, _, name in product((1, 32), range(3), names):
            rates[name].append(requests_a_second(server, name, models / f"{name}.json", connections))
    rows = []
    for name in names:
        alone, together = np.median(np.reshape(rates[name], (2, -1)), axis=1)
        size = sum(path.stat().st_size for path in Store(models).version_folder(name, 1).iterdir())
        rows.append([name, f"{alone:,.0f}", f"{together:,.0f}", f"{size / 1e6:.1f}"])
    print_table("Single rows a second", ["Model", "1 connection", "32 connections", "Bundle, MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder that holds the two tables, at any depth")
    parser.add_argument("--cases", nargs="*", choices=CASES, default=CASES)
    parser.add_argument("--speed", type=Path, metavar="MODELS", help="also time two models, which are kept here")
    arguments = parser.parse_args()
    print_machine()
    rows = []
    for name in arguments.cases:
        rows.append(measure(name, arguments.folder))
        print(*rows[-1], file=sys.stderr)
    print_table("Held-out error", ["Table", "Error", "Ours", "CatBoost", "Ours / CatBoost"], rows)
    if arguments.speed:
        if not (arguments.speed / "rich").exists():
            train_for_speed(arguments.speed)
        print_speed(arguments.speed)


if __name__ == "__main__":
    main()
