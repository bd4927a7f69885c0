"""Accuracy on the four example tables, as the mean of three seeds, beside the published recipes."""

from __future__ import annotations

import argparse
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
from sklearn.model_selection import KFold, RepeatedKFold, StratifiedKFold, train_test_split

from benchmarks.accuracy.baselines import catboost_predictions, expected, recipe_predictions, split
from benchmarks.common import MODELS, met, print_machine, print_table
from tabserve.common.figures import figure
from tabserve.families.metrics import ranked_bins
from tabserve.fields.rows import Rows
from tabserve.store.folder import Store
from tabserve_training.data.dataset import Dataset
from tabserve_training.evaluation.baselines import CONSTANT, LINEAR, baseline_predictions
from tabserve_training.families.base import Diverged
from tabserve_training.fitting.fit import fit
from tabserve_training.project.opening import open_named
from tabserve_training.project.project import Project
from tabserve_training.recipes import resolve_recipe
from tabserve_training.selection.plan import select
from tabserve_training.splits.folds import Folds

SEEDS = (0, 1, 2)
CATBOOST = "CatBoost"
TARGETS_HEADER = ("Measure", "Our default", "Others", "Target", "")
Runs = list[dict[str, float]]
"""Each seed's figures. A seed that diverged is absent."""


@dataclass(frozen=True)
class Protocol:
    project: Project
    dataset: Dataset
    folds: Folds

    def run(self, model: str) -> Runs:
        print(self.project.name, model, file=sys.stderr)
        runs = []
        for seed in SEEDS:
            try:
                runs.append(self.score(self._predict(model, seed)))
            except Diverged:
                continue
        return runs

    def score(self, predictions: list[np.ndarray]) -> dict[str, float]:
        pairs = zip(self.folds.test, predictions, strict=True)
        folds = [self.dataset.family.measure(self.dataset.outcomes.take(rows), predicted) for rows, predicted in pairs]
        means = {metric: fmean(fold[metric] for fold in folds) for metric in folds[0]}
        return means | {"mse": fmean(fold.get("rmse", 0) ** 2 for fold in folds)}

    def _predict(self, model: str, seed: int) -> list[np.ndarray]:
        if model == CATBOOST:
            return catboost_predictions(self.dataset, self.folds, seed)
        if model in (CONSTANT, LINEAR):
            selections = [select(self.dataset, rows) for rows in self.folds.train]
            return baseline_predictions(selections, self.folds, seed)[model]
        recipe = resolve_recipe(model, self.project.spec.recipes, self.dataset.rows)
        return recipe_predictions(self.dataset, recipe, self.folds, seed)


def folded(project: Project, splitter: object) -> Protocol:
    return Protocol(project, project.dataset, split(splitter, project.dataset))


def holdout(project: Project, rows: np.ndarray | None = None, **settings: float) -> Protocol:
    train, test = train_test_split(np.arange(project.dataset.rows) if rows is None else rows, **settings)
    return Protocol(project, project.dataset, Folds("holdout", [train], [test]))


def mean(runs: Runs, metric: str) -> float:
    return fmean(run[metric] for run in runs)


def cell(runs: Runs, metric: str) -> str:
    values = [run[metric] for run in runs]
    text = figure(fmean(values)) if values else "none"
    if len(values) > 1:
        text += f" ± {figure(stdev(values), 2)}"
    if diverged := len(SEEDS) - len(runs):
        text += f" ({diverged} of {len(SEEDS)} seeds diverged)"
    return text


def small_table_target(label: str, project: Project, splitter: object) -> list[str]:
    protocol = folded(project, splitter)
    ours = protocol.run("default")
    others = {name: mean(protocol.run(name), "mae") for name in (LINEAR, CATBOOST, "reference")}
    shown = ", ".join(f"{name} {figure(error)}" for name, error in others.items())
    return [
        label,
        cell(ours, "mae"),
        shown,
        "within 3% of the best",
        met(mean(ours, "mae") <= 1.03 * min(others.values())),
    ]


def loan_targets(project: Project) -> list[list[str]]:
    protocol = folded(project, StratifiedKFold(5, shuffle=True, random_state=0))
    ours = protocol.run("default")
    others = {name: protocol.run(name) for name in (CONSTANT, LINEAR, CATBOOST)}
    goals = {
        "accuracy": ("at least 0.92", mean(ours, "accuracy") >= 0.92),
        "auc": ("at least 0.77", mean(ours, "auc") >= 0.77),
        "log_loss": ("at most the linear model's", mean(ours, "log_loss") <= mean(others[LINEAR], "log_loss")),
    }
    return [
        [
            f"Loan {metric}, five folds",
            cell(ours, metric),
            ", ".join(f"{name} {figure(mean(runs, metric))}" for name, runs in others.items()),
            goal,
            met(reached),
        ]
        for metric, (goal, reached) in goals.items()
    ]


def housing_targets(protocol: Protocol) -> tuple[Runs, list[list[str]]]:
    dataset = protocol.dataset
    test = protocol.folds.test[0]
    recipe = resolve_recipe("default", {}, len(protocol.folds.train[0]))
    y = dataset.y[test]
    ours = []
    for seed in SEEDS:
        (fitted,) = fit(dataset, recipe, protocol.folds.train, seed)
        answers = fitted.model.score(dataset.request(test)).columns
        covered = (answers["lower"] <= y) & (y <= answers["upper"])
        fifths = {f"fifth {n}": covered[rows].mean() for n, rows in enumerate(ranked_bins(answers["prediction"], 5, 1))}
        ours.append(protocol.score([answers["prediction"]]) | {"coverage": covered.mean()} | fifths)
    baseline = mean(protocol.run(CATBOOST), "mse")
    coverage = mean(ours, "coverage")
    by_fifth = [mean(ours, f"fifth {n}") for n in range(5)]
    return ours, [
        [
            "Housing MSE, published test set",
            cell(ours, "mse"),
            f"{CATBOOST} {figure(baseline)}",
            "at most 0.95 of it",
            met(mean(ours, "mse") <= 0.95 * baseline),
        ],
        ["Housing coverage", f"{coverage:.1%}", "", "88 to 92%", met(0.88 <= coverage <= 0.92)],
        [
            "… by fifth of the predictions",
            ", ".join(f"{share:.1%}" for share in by_fifth),
            "",
            "at least 85%",
            met(min(by_fifth) >= 0.85),
        ],
    ]


def extrapolation_target(project: Project) -> list[str]:
    dataset = project.dataset
    recipe = resolve_recipe("default", {}, dataset.rows)
    payments = []
    for seed in SEEDS:
        (fitted,) = fit(dataset, recipe, [np.arange(dataset.rows)], seed)
        answers = fitted.model.score(Rows(np.array([[200.0]]))).columns
        payments.append(answers["prediction"][0])
    line = np.polyval(np.polyfit(dataset.values[:, 0], dataset.y, 1), 200)
    ours = cell([{"payment": payment} for payment in payments], "payment")
    return [
        "Insurance payment at 200 claims",
        ours,
        f"least squares {line:.0f}",
        "within 25%",
        met(abs(fmean(payments) / line - 1) <= 0.25),
    ]


def published(label: str, protocol: Protocol, metric: str, figures: dict[str, str]) -> list[list[str]]:
    return [[label, f"`{name}`", stated, cell(protocol.run(name), metric)] for name, stated in figures.items()]


def wide_rows(protocol: Protocol) -> list[list[str]]:
    """`wide` is judged by R² on its own training rows too."""
    (train,), (test,) = protocol.folds.train, protocol.folds.test
    dataset = protocol.dataset
    rows = []
    for name in ("wide", "default"):
        recipe = resolve_recipe(name, {}, dataset.rows)
        models = [fit(dataset, recipe, [train], seed)[0].model for seed in SEEDS]
        scores = []
        for part in (train, test):
            outcomes = dataset.outcomes.take(part)
            runs = [dataset.family.measure(outcomes, expected(model, dataset, part)) for model in models]
            scores.append(cell(runs, "r2"))
        rows.append(["MPG, R² on 70/30", f"`{name}`", "", "train {}, test {}".format(*scores)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--insurance", type=Path, help="a local copy of the insurance table, instead of downloading it")
    parser.add_argument("--housing-only", action="store_true", help="measure only the housing targets")
    arguments = parser.parse_args()
    store = Store(MODELS)
    print_machine()
    housing_split = holdout(open_named(store, "california-housing"), random_state=1)
    housing_runs, housing_rows = housing_targets(housing_split)
    if arguments.housing_only:
        print_table("Targets", TARGETS_HEADER, housing_rows)
        return

    insurance = open_named(store, "auto-insurance", arguments.insurance)
    loan = open_named(store, "loan-approval")
    mpg = open_named(store, "auto-mpg")
    targets = [
        small_table_target(
            "Insurance MAE, 10 folds × 3", insurance, RepeatedKFold(n_splits=10, n_repeats=3, random_state=0)
        ),
        small_table_target("MPG MAE, 5 folds × 3", mpg, RepeatedKFold(n_splits=5, n_repeats=3, random_state=0)),
        *housing_rows,
        *loan_targets(loan),
        extrapolation_target(insurance),
    ]
    print_table("Targets", TARGETS_HEADER, targets)

    tutorial_rows = train_test_split(housing_split.folds.train[0], random_state=2)[0]
    tutorial_split = replace(housing_split, folds=replace(housing_split.folds, train=[tutorial_rows]))
    complete = np.flatnonzero(~np.isnan(mpg.dataset.values).any(axis=1))
    insurance_figures = {"shallow": "38.91", "deeper": "35.38", "power": "37.37", "reference": "30.39", "default": ""}
    loan_figures = {"reference": "0.71, on another table", "reference-scaled": "", "default": ""}
    rows = [
        *published("Insurance, MAE", folded(insurance, KFold(10)), "mae", insurance_figures),
        *published("Loan, accuracy", holdout(loan, test_size=0.3, random_state=30), "accuracy", loan_figures),
        *published("Housing, MSE", tutorial_split, "mse", {"reference": "0.334"}),
        ["Housing, MSE", "`default`", "", cell(housing_runs, "mse")],
        *published(
            "MPG, MAE",
            holdout(mpg, complete, test_size=0.2, random_state=777),
            "mae",
            {"reference": "1.89", "default": ""},
        ),
        *wide_rows(holdout(mpg, test_size=0.3, random_state=0)),
    ]
    print_table("On the published protocols", ["Protocol", "Recipe", "Published", "Here"], rows)


if __name__ == "__main__":
    main()
