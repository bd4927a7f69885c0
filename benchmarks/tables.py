"""The default recipe against histogram boosting and CatBoost, on 13 public tables and the same five folds."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks.common import met, print_machine, print_table
from benchmarks.rivals import catboost_predictions, network_predictions, split
from tabserve.common.figures import figure
from tabserve.families.metrics import METRIC_NAMES
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.evaluation.baselines import BOOSTING, baseline_predictions
from tabserve_training.evaluation.scores import score_folds
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.recipes import default_recipe

TABLES = {
    "concrete.csv": Overrides("strength"),
    "ENB2012_data.csv": Overrides("Y1", ignore=["Y2"]),
    "winequality-red.csv": Overrides("quality"),
    "insurance.csv": Overrides("charges"),
    "AmesHousing.csv": Overrides("SalePrice"),
    "diamonds.csv": Overrides("price"),
    "bike-day.csv": Overrides("cnt", ignore=["casual", "registered", "dteday"]),
    "titanic.csv": Overrides("Survived"),
    "Telco-Customer-Churn.csv": Overrides("Churn"),
    "bank.csv": Overrides("y"),
    "german-credit-labelled.csv": Overrides("default"),
    "av-loan-prediction.csv": Overrides("Loan_Status"),
    "penguins.csv": Overrides("species"),
}


def errors(path: Path, overrides: Overrides, seed: int) -> tuple[list[str], list[float]]:
    """Facts about the table, and the errors of our default, histogram boosting and CatBoost."""
    with tempfile.TemporaryDirectory() as folder:
        dataset = open_file(Store(Path(folder)), "table", path, ReadOptions(), overrides).dataset
    kind = KFold if dataset.family.task == "regression" else StratifiedKFold
    folds, metric = split(kind(5, shuffle=True, random_state=seed), dataset), dataset.family.deciding_metric
    ours = network_predictions(dataset, default_recipe(dataset.rows), folds, seed)
    predictions = ours, baseline_predictions(dataset, folds, seed)[BOOSTING], catboost_predictions(dataset, folds, seed)
    actual = [dataset.outcomes.take(rows) for rows in folds.test]
    facts = [path.stem, f"{dataset.rows:,}", METRIC_NAMES[metric]]
    return facts, [score_folds(dataset.family, actual, each)[metric].mean for each in predictions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the tables")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print_machine()
    rows, ratios = [], []
    for name, overrides in TABLES.items():
        facts, (ours, *others) = errors(arguments.folder / name, overrides, arguments.seed)
        ratios.append([ours / other for other in others])
        rows.append([*facts, *map(figure, (ours, *others)), *(f"{ratio:.3f}" for ratio in ratios[-1])])
        print(*rows[-1], file=sys.stderr)
    header = [
        "Table",
        "Rows",
        "Error",
        "Ours",
        "Boosting",
        "CatBoost",
        "Ours / boosting",
        "Ours / CatBoost",
    ]
    print_table("Each table", header, rows)
    means = [geometric_mean(column) for column in np.clip(ratios, 0.5, 2).T]
    targets = zip(("histogram boosting", "CatBoost"), (0.97, 1.03), means, strict=True)
    print_table(
        "Geometric mean of the ratios, each clipped to between 0.5 and 2",
        ["Against", "Target", "Measured", ""],
        [[name, f"at most {bound}", f"{mean:.3f}", met(mean <= bound)] for name, bound, mean in targets],
    )


if __name__ == "__main__":
    main()
