"""The default recipe against histogram boosting and CatBoost, on public tables and the same five folds."""

from __future__ import annotations

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean, stdev

from sklearn.model_selection import KFold, StratifiedKFold

from benchmarks.accuracy.baselines import catboost_predictions, recipe_predictions, split
from benchmarks.common import met, print_machine, print_table
from tabserve.common.arrays import Floats
from tabserve.common.figures import figure
from tabserve.families.metrics import METRIC_NAMES
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.evaluation.baselines import BOOSTING, baseline_predictions
from tabserve_training.project.opening import open_file
from tabserve_training.recipes import resolve_recipe
from tabserve_training.size import Size
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.recipes import DEFAULT

TABLES = {
    "concrete.csv": Overrides("strength"),
    "ENB2012_data.csv": Overrides("Y1", ignore=["Y2"]),
    "winequality-red.csv": Overrides("quality"),
    "insurance.csv": Overrides("charges", use=["sex"]),
    "AmesHousing.csv": Overrides("SalePrice"),
    "diamonds.csv": Overrides("price"),
    "bike-day.csv": Overrides("cnt", ignore=["casual", "registered", "dteday"]),
    "titanic.csv": Overrides("Survived", use=["Sex"]),
    "Telco-Customer-Churn.csv": Overrides("Churn", use=["gender"]),
    "bank.csv": Overrides("y", use=["marital"], adverse="no"),
    "german-credit-labelled.csv": Overrides("default", use=["personal_status"], adverse="2"),
    "av-loan-prediction.csv": Overrides("Loan_Status", use=["Gender", "Married"], adverse="N"),
    "penguins.csv": Overrides("species", use=["sex"]),
}
ASIDE = "penguins"  # nearly separable, so that its ratio would swamp the others


@dataclass(frozen=True)
class Result:
    table: str
    rows: int
    metric: str
    ours: list[float]
    """One error for each seed. The first is the one that is compared."""
    boosting: float
    catboost: float

    @property
    def ratio(self) -> float:
        return self.ours[0] / self.catboost

    def cells(self) -> list[str]:
        spread = f"{stdev(self.ours) / self.catboost:.3f}" if len(self.ours) > 1 else ""
        errors = map(figure, (self.ours[0], self.boosting, self.catboost))
        ratios = f"{self.ours[0] / self.boosting:.3f}", f"{self.ratio:.3f}"
        return [self.table, f"{self.rows:,}", self.metric, *errors, *ratios, spread]


def measure(path: Path, recipe: str, seeds: range, spread_rows: int) -> Result:
    """The first seed also deals the folds, which the other seeds keep."""
    with tempfile.TemporaryDirectory() as folder:
        dataset = open_file(Store(Path(folder)), "table", path, ReadOptions(), TABLES[path.name]).dataset
    splitter = KFold if dataset.family.task == "regression" else StratifiedKFold
    folds = split(splitter(5, shuffle=True, random_state=seeds[0]), dataset)
    metric = dataset.family.deciding_metric
    actual = [dataset.outcomes.take(rows) for rows in folds.test]

    def error(predictions: list[Floats]) -> float:
        return fmean(fold[metric] for fold in map(dataset.family.measure, actual, predictions))

    if dataset.rows > spread_rows:
        seeds = seeds[:1]
    settings = resolve_recipe(recipe, {}, Size.of(dataset))
    return Result(
        table=path.stem,
        rows=dataset.rows,
        metric=METRIC_NAMES[metric],
        ours=[error(recipe_predictions(dataset, settings, folds, seed)) for seed in seeds],
        boosting=error(baseline_predictions(dataset, folds, seeds[0])[BOOSTING]),
        catboost=error(catboost_predictions(dataset, folds, seeds[0])),
    )


def print_targets(results: list[Result]) -> None:
    ratios = sorted(result.ratio for result in results)
    over_boosting = [result.ours[0] / result.boosting for result in results]
    targets = [
        ("Geometric mean over histogram boosting", 0.97, geometric_mean(over_boosting)),
        ("Geometric mean over CatBoost", 0.985, geometric_mean(ratios)),
        ("… without its most favourable table", 0.985, geometric_mean(ratios[1:] or ratios)),
        ("The worst table over CatBoost", 1.05, ratios[-1]),
    ]
    rows = [[name, f"at most {bound}", f"{ratio:.3f}", met(ratio <= bound)] for name, bound, ratio in targets]
    print_table(f"The {len(results)} tables without the {ASIDE}", ["Measure", "Target", "Measured", ""], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the tables")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES, metavar="FILE", help="only these")
    parser.add_argument("--recipe", default=DEFAULT)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=3, help="how many seeds the spread is taken over")
    parser.add_argument("--spread-rows", type=int, default=10_000, help="a larger table gets only one seed")
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.seeds)
    print_machine()
    results = []
    for name in arguments.tables:
        results.append(measure(arguments.folder / name, arguments.recipe, seeds, arguments.spread_rows))
        print(*results[-1].cells(), file=sys.stderr)
    errors = ["Ours", "Boosting", "CatBoost"]
    header = ["Table", "Rows", "Error", *errors, "Ours / boosting", "Ours / CatBoost", "Its sd over seeds"]
    print_table("Each table", header, map(Result.cells, results))
    if counted := [result for result in results if result.table != ASIDE]:
        print_targets(counted)


if __name__ == "__main__":
    main()
