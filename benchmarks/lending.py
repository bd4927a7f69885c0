"""Lending Club defaults on loans later than the training table, for three cuts in time and three seeds."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer

import tabserve
from benchmarks import commands
from benchmarks.common import met, print_machine, print_table
from tabserve.library import LoadedModel

TARGET = "defaulted"
DATES = ["issue_d", "earliest_cr_line"]
YEARS_TESTED = [("2010-01", "2011-01"), ("2010-07", "2011-07"), ("2011-01", "2012-01")]
WORSENINGS: list[tuple[str, Callable[[pd.Series], pd.Series]]] = [
    ("dti", lambda ratio: ratio + 10),
    ("revol_bal", lambda balance: balance + 5000),
    ("loan_amnt", lambda amount: amount + 5000),
    ("inq_last_6mths", lambda enquiries: enquiries + 2),
    ("delinq_2yrs", lambda delinquencies: delinquencies + 2),
    ("revol_util", lambda use: use + 0.2),
    ("mths_since_last_delinq", lambda months: months.fillna(1).clip(upper=1)),
    ("annual_inc", lambda income: income / 2),
    ("annual_inc", lambda income: income * np.nan),
]


def logistic_probabilities(earlier: pd.DataFrame, later: pd.DataFrame) -> np.ndarray:
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), QuantileTransformer(random_state=0))
    features = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    model = make_pipeline(features, LogisticRegression(C=0.05, max_iter=1000))
    model.fit(earlier.drop(columns=[TARGET, *DATES]), earlier[TARGET])
    return model.predict_proba(later.drop(columns=[TARGET, *DATES]))[:, 1]


def train(earlier: pd.DataFrame, seed: int) -> LoadedModel:
    with tempfile.TemporaryDirectory() as folder:
        earlier.to_csv(Path(folder) / "loans.csv", index=False)
        commands.tabserve("train", Path(folder) / "loans.csv", "--target", TARGET, "--seed", seed, "--models", folder)
        return tabserve.load("loans", models=folder)


def made_safer(model: LoadedModel, later: pd.DataFrame) -> int:
    """How often a loan's risk falls when one field is made worse. A loan that is then refused has none."""
    risk = model.predict(later)["probability_1"]
    safer = 0
    for column, worsen in WORSENINGS:
        worse = later.assign(**{column: worsen(later[column])})
        safer += int((model.predict(worse)["probability_1"] < risk).sum())
    return safer


def compare(model: LoadedModel, later: pd.DataFrame, logistic: np.ndarray) -> list[str]:
    scored = model.predict(later)
    safer = made_safer(model, later)
    answered = scored["error"].isna().to_numpy()
    scored, logistic = scored[answered], logistic[answered]
    ours, actual = scored["probability_1"], scored[TARGET]
    ratio = log_loss(actual, ours) / log_loss(actual, logistic)
    gap = ours.mean() - logistic.mean()
    caught = (scored["prediction"][actual == 1] == "1").mean()
    warnings = scored["warnings"].fillna("")
    about_dates = warnings.str.contains("|".join(f"'{date}' is outside" for date in DATES)).sum()
    return [
        f"{log_loss(actual, ours):.4f}",
        f"{ratio:.4f}, {met(ratio <= 1.003)}",
        f"{ours.mean():.1%}, {logistic.mean():.1%}, {actual.mean():.1%}, {met(abs(gap) <= 0.015)}",
        f"{caught:.0%}, {met(caught >= 0.3)}",
        f"{safer}, {met(safer == 0)}",
        str(about_dates),
        f"{warnings.str.contains('together unlike').mean():.2%}",
        str(np.sum(~answered)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="the loans of 2007 to 2011, in one file or several")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    print_machine()
    loans = pd.concat([pd.read_csv(table) for table in arguments.tables], ignore_index=True)
    rows = []
    for start, end in YEARS_TESTED:
        month = loans[DATES[0]]
        earlier, later = loans[month < start], loans[(month >= start) & (month < end)]
        logistic = logistic_probabilities(earlier, later)
        for seed in range(arguments.seeds):
            rows.append([start, str(seed), *compare(train(earlier, seed), later, logistic)])
    header = ["Year from", "Seed", "Log loss", "Over the logistic's", "Mean: ours, logistic, actual"]
    header += ["Defaults flagged", "Made safer", "Date warnings", "Unusual", "Refused"]
    print_table("The year after each cut", header, rows)


if __name__ == "__main__":
    main()
