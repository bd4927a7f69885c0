"""The models that the benchmarks of reasons share. Each is trained once, and kept in a folder."""

from __future__ import annotations

import argparse
from pathlib import Path
from unittest import mock

import pandas as pd

import tabserve
from tabserve.library import LoadedModel

PUBLIC = {
    "lending-club": ("lending-club-2007-2010.csv.gz", {"target": "defaulted"}),
    "hmeq": ("hmeq.csv", {"target": "BAD"}),
    "german-credit": ("german-credit-labelled.csv", {"target": "default", "adverse": "2"}),
    "telco": ("Telco-Customer-Churn.csv", {"target": "Churn"}),
    "ames": ("AmesHousing.csv", {"target": "SalePrice"}),
}


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("tables", type=Path, help="the folder of public tables")
    parser.add_argument("--keep", type=Path, default=Path("data/reasons"), help="where models are kept between runs")
    parser.add_argument("--only", nargs="*", help="the names of the tables or checks to run")
    arguments = parser.parse_args()
    arguments.keep.mkdir(parents=True, exist_ok=True)
    return arguments


def trained(folder: Path, name: str, table: pd.DataFrame, **options: object) -> LoadedModel:
    if not (folder / name / "versions" / "1").exists():
        table.to_csv(folder / f"{name}.csv", index=False)
        # One holdout, as a large table gets: the folds only choose the threshold here, and take most of the time.
        with mock.patch("tabserve_training.splits.folds.ENOUGH_ROWS", 0):
            tabserve.train(folder / f"{name}.csv", name=name, models=folder, quiet=True, **options)
    return tabserve.load(name, 1, models=folder)


def split(tables: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Rows to train on and rows to explain, as text: a random quarter, or Lending Club's next year."""

    def read(file: str) -> pd.DataFrame:
        return pd.read_csv(tables / file, dtype=str, keep_default_na=False)

    table = read(PUBLIC[name][0])
    if name == "lending-club":
        return table, read("lending-club-2011.csv.gz")
    unseen = table.sample(frac=0.25, random_state=0)
    return table.drop(unseen.index), unseen


def public_model(tables: Path, folder: Path, name: str, seed: int = 0) -> LoadedModel:
    return trained(folder, f"{name}-{seed}", split(tables, name)[0], seed=seed, **PUBLIC[name][1])
