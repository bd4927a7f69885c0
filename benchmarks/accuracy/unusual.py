"""How many real held-out rows are called unusual, and how many made-up ones, on every table of 1,000 rows or more."""

from __future__ import annotations

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import MODELS, met, print_table
from tabserve.model.unusual import UnusualRows
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.data.dataset import Dataset
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tabserve_training.splits.folds import make_folds
from tabserve_training.unusual import fit_usual

TABLES = {
    "concrete.csv": Overrides("strength"),
    "winequality-red.csv": Overrides("quality"),
    "insurance.csv": Overrides("charges"),
    "AmesHousing.csv": Overrides("SalePrice"),
    "diamonds.csv": Overrides("price"),
    "Telco-Customer-Churn.csv": Overrides("Churn"),
    "bank.csv": Overrides("y", adverse="no"),
    "german-credit-labelled.csv": Overrides("default", adverse="2"),
    "abalone.csv": Overrides("column_9"),
    "adult-train.csv": Overrides("column_15", adverse="<=50K"),
    "french-motor.parquet": Overrides("ClaimNb", ignore=["ClaimAmount"]),
    "lending-club-2007-2010.csv.gz": Overrides("defaulted"),
    "lending-club-2011.csv.gz": Overrides("defaulted"),
    "lending-club-leaky.csv.gz": Overrides("defaulted"),
}


def only(dataset: Dataset, rows: np.ndarray) -> Dataset:
    groups = None if dataset.groups is None else dataset.groups[rows]
    timeline = dataset.timeline and dataset.timeline.take(rows)
    return replace(dataset, values=dataset.values[rows], y=dataset.y[rows], groups=groups, timeline=timeline)


def shares_flagged(dataset: Dataset) -> tuple[float, float]:
    """Over the product's own folds: of held-out rows, and of rows drawn evenly within each input's range."""
    folds = make_folds(dataset, 0)
    low, high = np.nanmin(dataset.values, axis=0), np.nanmax(dataset.values, axis=0)
    made_up = np.random.default_rng(0).uniform(low, high, (1000, len(low)))
    real, drawn = [], []
    for train, test in zip(folds.train, folds.test, strict=True):
        usual, tensors = fit_usual(only(dataset, train), 0)
        unusual = UnusualRows(dataset.inputs, usual, tensors)
        real.append(len(unusual(dataset.values[test])))
        drawn.append(len(unusual(made_up)) / len(made_up))
    return sum(real) / sum(map(len, folds.test)), float(np.mean(drawn))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the tables")
    folder = parser.parse_args().folder
    tables = {folder / name: overrides for name, overrides in TABLES.items()}
    tables[MODELS / "california-housing" / "data.csv.gz"] = Overrides("MedHouseVal")
    rows = []
    for path, overrides in tables.items():
        with tempfile.TemporaryDirectory() as models:
            dataset = open_file(Store(Path(models)), "table", path, ReadOptions(), overrides).dataset
        real, drawn = shares_flagged(dataset)
        name = path.parent.name if path.is_relative_to(MODELS) else path.name.partition(".")[0]
        rows.append([name, f"{real:.2%}", f"{drawn:.0%}", met(real <= 0.01)])
    print_table("Rows called unusual", ["Table", "Real", "Made up", "At most 1% of the real"], rows)


if __name__ == "__main__":
    main()
