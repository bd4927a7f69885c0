"""The tables of the benchmark, split alike for every model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, mean_tweedie_deviance
from sklearn.model_selection import KFold, train_test_split

EXPOSURE = "Exposure"
_FOLDS = 4
_ONE_SPLIT_ROWS = 100_000


@dataclass(frozen=True)
class Case:
    file: str
    target: str
    power: float | None = None
    """Of the Tweedie deviance; None for a binary target."""
    dropped: tuple[str, ...] = ()
    later_file: str | None = None
    """The test rows, where they are not drawn at random."""

    def splits(self, folder: Path) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        table = self._read(folder / self.file)
        if self.later_file:
            yield table, self._read(folder / self.later_file)
        elif len(table) > _ONE_SPLIT_ROWS:
            yield tuple(train_test_split(table, test_size=1 / _FOLDS, random_state=0))
        else:
            for train, test in KFold(_FOLDS, shuffle=True, random_state=0).split(table):
                yield table.iloc[train], table.iloc[test]

    def inputs(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.drop(columns=[self.target, EXPOSURE], errors="ignore")

    def weights(self, table: pd.DataFrame) -> np.ndarray:
        return np.ones(len(table)) if self.power is None else table[EXPOSURE].to_numpy()

    def rates(self, table: pd.DataFrame) -> np.ndarray:
        return table[self.target].to_numpy() / self.weights(table)

    def loss(self, table: pd.DataFrame, predicted: np.ndarray) -> float:
        if self.power is None:
            return log_loss(self.rates(table), predicted)
        return mean_tweedie_deviance(self.rates(table), predicted, sample_weight=self.weights(table), power=self.power)

    def _read(self, path: Path) -> pd.DataFrame:
        table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, na_values=[" "])
        table = table.drop(columns=list(self.dropped))
        if self.power is not None:
            return table[table[EXPOSURE] > 0]
        return table.assign(**{self.target: table[self.target].isin([1, "Yes"]).astype(int)})


CASES = {
    "Telco": Case("Telco-Customer-Churn.csv", "Churn", dropped=("customerID",)),
    "HMEQ": Case("hmeq.csv", "BAD"),
    "Lending Club 2011": Case(
        "lending-club-2007-2010.csv.gz",
        "defaulted",
        dropped=("issue_d", "earliest_cr_line"),
        later_file="lending-club-2011.csv.gz",
    ),
    "Swedish motorcycle counts": Case("swedish-motorcycle.csv.gz", "ClaimNb", 1.0, ("ClaimAmount",)),
    "Swedish motorcycle costs": Case("swedish-motorcycle.csv.gz", "ClaimAmount", 1.5, ("ClaimNb",)),
    "French motor counts": Case("french-motor.parquet", "ClaimNb", 1.0, ("IDpol", "ClaimAmount")),
    "French motor costs": Case("french-motor.parquet", "ClaimAmount", 1.5, ("IDpol", "ClaimNb")),
}
