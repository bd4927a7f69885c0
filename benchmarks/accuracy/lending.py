"""Lending Club defaults on loans later than the training table, for three cuts in time and three seeds."""

from __future__ import annotations

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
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
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve.tables.scoring.frames import score_frame
from tabserve_training.fitting.fit import fit
from tabserve_training.project.opening import open_file
from tabserve_training.recipes import resolve_recipe
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.recipes import DEFAULT

Predict = Callable[[pd.DataFrame], pd.DataFrame]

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


def by_command(table: Path, seeds: int) -> Iterator[Predict]:
    for seed in range(seeds):
        folder = table.parent / str(seed)
        commands.tabserve("train", table, "--target", TARGET, "--seed", seed, "--models", folder)
        yield tabserve.load(table.stem, models=folder).predict


def without_folds(table: Path, seeds: int) -> Iterator[Predict]:
    """The same spec and the same fit on all rows. No threshold is chosen, and no row is judged unusual."""
    project = open_file(Store(table.parent), table.stem, table, ReadOptions(), Overrides(TARGET))
    dataset = project.dataset
    recipe = resolve_recipe(DEFAULT, {}, dataset.rows)
    for fitted in fit(dataset, recipe, [np.arange(dataset.rows)] * seeds, seed=0):  # each gets a seed of its own
        yield partial(score_frame, fitted.model, options=ReadOptions(), explain=False, prefix="")


def made_safer(predict: Predict, later: pd.DataFrame) -> int:
    """How often a loan's risk falls when one field is made worse. A loan that is then refused has none."""
    risk = predict(later)["probability_1"]
    safer = 0
    for column, worsen in WORSENINGS:
        worse = later.assign(**{column: worsen(later[column])})
        safer += int((predict(worse)["probability_1"] < risk).sum())
    return safer


def compare(predict: Predict, later: pd.DataFrame, logistic: np.ndarray) -> dict[str, str]:
    scored = predict(later)
    safer = made_safer(predict, later)
    answered = scored["error"].isna().to_numpy()
    scored, logistic = scored[answered], logistic[answered]
    ours, actual = scored["probability_1"], scored[TARGET]
    ratio = log_loss(actual, ours) / log_loss(actual, logistic)
    gap = ours.mean() - logistic.mean()
    caught = (scored["prediction"][actual == 1] == "1").mean()
    warnings = scored["warnings"].fillna("")
    about_dates = warnings.str.contains("|".join(f"'{date}' is outside" for date in DATES)).sum()
    means = f"{ours.mean():.1%}, {logistic.mean():.1%}, {actual.mean():.1%}"
    return {
        "Log loss": f"{log_loss(actual, ours):.4f}",
        "Over the logistic's": f"{ratio:.4f}, {met(ratio <= 1.003)}",
        "Mean: ours, logistic, actual": f"{means}, {met(abs(gap) <= 0.015)}",
        "Made safer": f"{safer}, {met(safer == 0)}",
        "Date warnings": str(about_dates),
        "Refused": str(np.sum(~answered)),
        "Defaults flagged": f"{caught:.0%}, {met(caught >= 0.3)}",
        "Unusual": f"{warnings.str.contains('together unlike').mean():.2%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+", help="the loans of 2007 to 2011, in one file or several")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--without-folds", action="store_true", help="fit only the model that would be served")
    arguments = parser.parse_args()
    train, left_out = (without_folds, ["Defaults flagged", "Unusual"]) if arguments.without_folds else (by_command, [])
    print_machine()
    loans = pd.concat([pd.read_csv(table) for table in arguments.tables], ignore_index=True)
    rows = []
    for start, end in YEARS_TESTED:
        month = loans[DATES[0]]
        earlier, later = loans[month < start], loans[(month >= start) & (month < end)]
        logistic = logistic_probabilities(earlier, later)
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "loans.csv"
            earlier.to_csv(table, index=False)
            for seed, predict in enumerate(train(table, arguments.seeds)):
                figures = {"Year from": start, "Seed": str(seed)} | compare(predict, later, logistic)
                rows.append({name: text for name, text in figures.items() if name not in left_out})
                print(*rows[-1].values(), sep=" | ", file=sys.stderr)
    print_table("The year after each cut", list(rows[0]), [list(row.values()) for row in rows])


if __name__ == "__main__":
    main()
