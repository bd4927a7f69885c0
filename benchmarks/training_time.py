"""The stacked trainer against a plain `model.fit` loop, and `tabserve train` against an earlier release."""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sklearn.model_selection import KFold

from benchmarks.accuracy.baselines import recipe_predictions, split
from benchmarks.commands import tabserve
from benchmarks.common import MODELS, ROOT, met, print_machine, print_table
from tabserve.store.folder import Store
from tabserve_training.features.encoding import fit_encoding
from tabserve_training.features.scaling.scalers import fit_target_scaler
from tabserve_training.learners import settings_of
from tabserve_training.project.opening import open_named
from tabserve_training.project.project import Project
from tabserve_training.selection.plan import select
from tabserve_training.splits.folds import Folds


def plain_keras(project: Project, folds: Folds) -> None:
    """The `reference` recipe as its tutorial trains it: one model after another."""
    import keras

    dataset = project.dataset
    recipe = project.spec.recipes["reference"]
    network = settings_of(recipe)["network"]
    for train, test in zip(folds.train, folds.test, strict=True):
        values, y = dataset.values[train], dataset.y[train]
        encoding, columns = fit_encoding(dataset, train, recipe.input_scaler, select(dataset, train).for_features)
        targets = fit_target_scaler(recipe.target_scaler, y).transform(y)
        hidden = [keras.layers.Dense(units, "relu", kernel_initializer=network.initializer) for units in network.hidden]
        model = keras.Sequential([keras.Input(values.shape[1:]), *hidden, keras.layers.Dense(1)])
        optimizer = {"class_name": network.optimizer, "config": {"learning_rate": network.learning_rate}}
        model.compile(keras.optimizers.get(optimizer), "mse")
        model.fit(columns, targets, network.batch_size, network.epochs, verbose=0)
        model.predict(encoding.encode(dataset.values[test]), verbose=0)


def train_command(checkout: Path, *arguments: str) -> None:
    """`tabserve train` as `checkout` has it, with its own examples."""
    with tempfile.TemporaryDirectory() as folder:
        tabserve("train", *arguments, "--models", folder, checkout=checkout)


def seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started


def compared(label: str, ours: Callable[[], object], other: Callable[[], object], bound: float) -> list[str]:
    return line(label, seconds(ours), seconds(other), bound)


def line(label: str, own: float, others: float, bound: float) -> list[str]:
    ratio = own / others
    return [label, f"{own:.1f}", f"{others:.1f}", f"{ratio:.2f}", f"at most {bound}", met(ratio <= bound)]


def against_keras(insurance_table: Path | None) -> list[list[str]]:
    insurance = open_named(Store(MODELS), "auto-insurance", insurance_table)
    housing = open_named(Store(MODELS), "california-housing")
    ten = split(KFold(10), insurance.dataset)
    five = split(KFold(5, shuffle=True, random_state=0), housing.dataset)
    return [
        compared(
            "Ten insurance folds of `reference`, against `model.fit`",
            partial(recipe_predictions, insurance.dataset, insurance.spec.recipes["reference"], ten, 0),
            partial(plain_keras, insurance, ten),
            0.05,
        ),
        compared(
            "`train california-housing`, against five folds of `reference` by `model.fit`",
            partial(train_command, ROOT, "california-housing"),
            partial(plain_keras, housing, five),
            1,
        ),
    ]


def against_release(checkout: Path) -> list[list[str]]:
    rows = []
    housing = "california-housing"
    released = seconds(partial(train_command, checkout, housing))
    for recipe, bound in (("default", 1.5), ("network", 1)):
        ours = seconds(partial(train_command, ROOT, housing, "--recipe", recipe))
        rows.append(line(f"`train {housing} --recipe {recipe}`, against the release", ours, released, bound))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--insurance", type=Path, help="a local copy of the insurance table, instead of downloading it")
    parser.add_argument("--released", type=Path, metavar="FOLDER", help="a checkout of the release to compare with")
    parser.add_argument("--no-keras", action="store_true", help="leave out the slow `model.fit` loops")
    arguments = parser.parse_args()
    print_machine()
    rows = []
    if arguments.released:
        rows += against_release(arguments.released)
    if not arguments.no_keras:
        rows += against_keras(arguments.insurance)
    print_table("Wall-clock seconds", ["Work", "Ours", "Other", "Ratio", "Target", ""], rows)


if __name__ == "__main__":
    main()
