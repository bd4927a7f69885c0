"""The public tables, read as `tabserve train` reads them and split alike for every model."""

from __future__ import annotations

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import GroupKFold

from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.data.dataset import Dataset
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tabserve_training.splits.folds import Folds

_FOLDS = 4
_ONE_SPLIT_ROWS = 10_000
_MOST_ROWS = 160_000


@dataclass(frozen=True)
class Case:
    file: str
    overrides: Overrides
    is_insurers_or_lenders: bool = False

    def dataset(self, folder: Path) -> Dataset:
        path = folder / self.file
        with tempfile.TemporaryDirectory() as name:
            if path.suffix == ".parquet" and len(whole := pl.read_parquet(path)) > _MOST_ROWS:
                path = Path(name) / "part.parquet"
                whole.sample(_MOST_ROWS, seed=0).write_parquet(path)
            overrides = replace(self.overrides, shuffle=True)
            return open_file(Store(Path(name)), "table", path, ReadOptions(), overrides).dataset


def folds_of(dataset: Dataset) -> Folds:
    """Four folds, or the first of them for a large table. Related rows stay together."""
    _, groups = dataset.groups_of(np.arange(dataset.rows))
    train, test = zip(*GroupKFold(_FOLDS, shuffle=True, random_state=0).split(groups, groups=groups), strict=True)
    count = 1 if dataset.rows > _ONE_SPLIT_ROWS else _FOLDS
    return Folds("quarters", train[:count], test[:count])


CASES = {
    "concrete": Case("concrete.csv", Overrides("strength")),
    "energy": Case("ENB2012_data.csv", Overrides("Y1", ignore=["Y2"])),
    "wine": Case("winequality-red.csv", Overrides("quality")),
    "medical": Case("insurance.csv", Overrides("charges")),
    "ames": Case("AmesHousing.csv", Overrides("SalePrice")),
    "diamonds": Case("diamonds.csv", Overrides("price")),
    "bikes": Case("bike-day.csv", Overrides("cnt", ignore=["casual", "registered", "dteday"])),
    "abalone": Case("abalone.csv", Overrides("column_9")),
    "penguins": Case("penguins.csv", Overrides("species")),
    "titanic": Case("titanic.csv", Overrides("Survived", use=["Sex"])),
    "telco": Case("Telco-Customer-Churn.csv", Overrides("Churn")),
    "bank": Case("bank.csv", Overrides("y", adverse="no")),
    "adult": Case("adult-train.csv", Overrides("column_15", ignore=["column_3"], adverse="<=50K")),
    "german": Case("german-credit-labelled.csv", Overrides("default", adverse="2")),
    "av-loans": Case("av-loan-prediction.csv", Overrides("Loan_Status", adverse="N")),
    "hmeq": Case("hmeq.csv", Overrides("BAD"), True),
    "lending-2010": Case("lending-club-2007-2010.csv.gz", Overrides("defaulted"), True),
    "lending-2011": Case("lending-club-2011.csv.gz", Overrides("defaulted"), True),
    "applications": Case("applications.csv.gz", Overrides("bad", ignore=["job_title"]), True),
    "motorcycle-counts": Case("swedish-motorcycle.csv.gz", Overrides("ClaimNb", ignore=["ClaimAmount"]), True),
    "motorcycle-costs": Case("swedish-motorcycle.csv.gz", Overrides("ClaimAmount", ignore=["ClaimNb"]), True),
    "cells": Case("swedish-cells.csv", Overrides("Payment", ignore=["Claims"], exposure="Insured"), True),
    "premiums": Case("french-premiums.parquet", Overrides("Payment", ignore=["PremTot"]), True),
    "game-2015": Case("french-game-2015.parquet", Overrides("Numtppd"), True),
    "game-2017": Case("french-game-2017.parquet", Overrides("claim_amount"), True),
    "french-counts": Case("french-motor.parquet", Overrides("ClaimNb", ignore=["ClaimAmount"]), True),
    "french-costs": Case("french-motor.parquet", Overrides("ClaimAmount", ignore=["ClaimNb"]), True),
}
