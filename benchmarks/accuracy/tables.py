"""The blend against CatBoost, and the rating table against t-boost, on the public tables."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np

from benchmarks.accuracy import rivals
from benchmarks.accuracy.baselines import recipe_predictions
from benchmarks.accuracy.cases import CASES, folds_of
from benchmarks.common import print_machine, print_table
from tabserve.common.arrays import Floats
from tabserve.common.figures import figure
from tabserve_training.evaluation.baselines import constant_predictions
from tabserve_training.recipes import resolve_recipe
from tabserve_training.selection.plan import capped_outcomes

RIVALS = {"CatBoost": rivals.default_catboost, "four fits": rivals.four_catboosts, "t-boost": rivals.tboost}
ASIDE = "penguins"  # nearly separable, so that its ratio would swamp the others


def measure(name: str, folder: Path, kept: Path | None) -> dict[str, float]:
    """Each model's error on the held-out rows."""
    case = CASES[name]
    dataset = case.dataset(folder)
    folds = folds_of(dataset)
    rows = np.concatenate(folds.test)

    def error(predictions: list[Floats]) -> float:
        measures = dataset.family.measure(dataset.outcomes.take(rows), np.concatenate(predictions))
        return measures[dataset.family.deciding_metric]

    errors = {"constant": error([constant_predictions(dataset, rows)])}
    for recipe in ["default", "rating"] if case.is_insurers_or_lenders else ["default"]:
        errors[recipe] = error(recipe_predictions(dataset, resolve_recipe(recipe, {}, dataset.rows), folds, seed=0))
    for title, rival in RIVALS.items():
        file = kept and kept / f"{name}, {title}.json"
        if file and file.exists():
            errors[title] = json.loads(file.read_text())
        elif title != "t-boost" or case.is_insurers_or_lenders:
            splits = zip(folds.train, folds.test, strict=True)
            errors[title] = error(
                [rival(dataset, train, capped_outcomes(dataset, train), test) for train, test in splits]
            )
            if file:
                file.write_text(json.dumps(errors[title]))
    print(name, errors, file=sys.stderr, flush=True)
    return errors


def print_blend(results: dict[str, dict[str, float]]) -> None:
    titles = ["CatBoost", "four fits"]
    ratios = {name: [errors["default"] / errors[title] for title in titles] for name, errors in results.items()}
    rows = [
        [name, figure(results[name]["default"]), *(f"{ratio:.3f}" for ratio in own)] for name, own in ratios.items()
    ]
    counted = np.sort([own for name, own in ratios.items() if name != ASIDE], axis=0)
    for label, part in {
        "Geometric mean": counted,
        "Without the best table": counted[1:],
        "Worst": counted[-1:],
    }.items():
        rows.append([label, "", *(f"{geometric_mean(column):.3f}" for column in part.T if len(column))])
    print_table("The blend's error", ["Table", "Ours", *(f"Over {title}" for title in titles)], rows)


def print_rating(results: dict[str, dict[str, float]]) -> None:
    rows, ratios = [], []
    for name, errors in results.items():
        if "rating" in errors:
            gains = [1 - errors[model] / errors["constant"] for model in ("default", "rating", "t-boost")]
            ratios.append(gains[1] / gains[2])
            rows.append([name, *(f"{gain:.2%}" for gain in gains), f"{ratios[-1]:.3f}"])
    for label, part in {"Mean": ratios, "Without the best table": sorted(ratios)[:-1]}.items():
        if part:
            rows.append([label, "", "", "", f"{fmean(part):.3f}"])
    header = ["Table", "Blend", "Rating table", "t-boost", "Rating table over t-boost"]
    print_table("The share of a constant's loss that each removes", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds the tables")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--keep", type=Path, help="a folder for the rivals' errors, which a later run then reuses")
    arguments = parser.parse_args()
    print_machine()
    results = {name: measure(name, arguments.folder, arguments.keep) for name in arguments.only}
    print_blend(results)
    print_rating(results)


if __name__ == "__main__":
    main()
