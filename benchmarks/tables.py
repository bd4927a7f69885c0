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
from tabserve.model.manifest import METRIC_NAMES, figure
from tabserve.model.store import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.data.inference import Choices
from tabserve_training.evaluation.baselines import BOOSTING, baseline_predictions
from tabserve_training.evaluation.metrics import deciding_metric, score_folds
from tabserve_training.project import open_file
from tabserve_training.recipes import default_recipe

TABLES = {
    "concrete.csv": Choices("strength"),
    "ENB2012_data.csv": Choices("Y1", ignore=["Y2"]),
    "winequality-red.csv": Choices("quality"),
    "insurance.csv": Choices("charges"),
    "AmesHousing.csv": Choices("SalePrice"),
    "diamonds.csv": Choices("price"),
    "bike-day.csv": Choices("cnt", ignore=["casual", "registered", "dteday"]),
    "titanic.csv": Choices("Survived"),
    "Telco-Customer-Churn.csv": Choices("Churn"),
    "bank.csv": Choices("y"),
    "german-credit-labelled.csv": Choices("default"),
    "av-loan-prediction.csv": Choices("Loan_Status"),
    "penguins.csv": Choices("species"),
}


def errors(path: Path, choices: Choices, seed: int) -> tuple[list[str], list[float]]:
    """Facts about the table, and the errors of our default, histogram boosting and CatBoost."""
    with tempfile.TemporaryDirectory() as folder:
        dataset = open_file(Store(Path(folder)), "table", path, ReadOptions(), choices).dataset
    kind = KFold if dataset.target.task == "regression" else StratifiedKFold
    folds, metric = split(kind(5, shuffle=True, random_state=seed), dataset), deciding_metric(dataset.target)
    ours = network_predictions(dataset, default_recipe(dataset.rows), folds, seed)
    predictions = ours, baseline_predictions(dataset, folds, seed)[BOOSTING], catboost_predictions(dataset, folds, seed)
    actual = [dataset.y[rows] for rows in folds.test]
    facts = [path.stem, f"{dataset.rows:,}", METRIC_NAMES[metric]]
    return facts, [score_folds(dataset.target, actual, each)[metric].mean for each in predictions]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the tables")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print_machine()
    rows, ratios = [], []
    for name, choices in TABLES.items():
        facts, (ours, *others) = errors(arguments.folder / name, choices, arguments.seed)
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
