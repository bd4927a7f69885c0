"""The stacked trainer against a plain `model.fit` loop."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from sklearn.model_selection import KFold

from benchmarks.common import MODELS, met, print_machine, print_table
from benchmarks.rivals import recipe_predictions, split
from tabserve.store.folder import Store
from tabserve_training.project.opening import open_named
from tabserve_training.project.project import Project
from tabserve_training.samples.scalers import fit_scalers
from tabserve_training.splits.folds import Folds


def plain_keras(project: Project, folds: Folds) -> None:
    """The `reference` recipe as its tutorial trains it: one model after another."""
    import keras

    dataset, recipe = project.dataset, project.spec.recipes["reference"]
    for train, test in zip(folds.train, folds.test, strict=True):
        values, y = dataset.values[train], dataset.y[train]
        scalers = fit_scalers(dataset.inputs, values, y, recipe.input_scaler, recipe.target_scaler)
        hidden = [keras.layers.Dense(units, "relu", kernel_initializer=recipe.initializer) for units in recipe.hidden]
        model = keras.Sequential([keras.Input(values.shape[1:]), *hidden, keras.layers.Dense(1)])
        optimizer = {"class_name": recipe.optimizer, "config": {"learning_rate": recipe.learning_rate}}
        model.compile(keras.optimizers.get(optimizer), "mse")
        model.fit(
            scalers.encode(values), scalers.target.transform(y[:, None]), recipe.batch_size, recipe.epochs, verbose=0
        )
        model.predict(scalers.encode(dataset.values[test]), verbose=0)


def train_command() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("tabserve"), "train", "california-housing", "--models", folder]
        subprocess.run(command, check=True, capture_output=True)


def compared(label: str, ours: Callable[[], object], plain: Callable[[], object], bound: float) -> list[str]:
    seconds = []
    for job in (ours, plain):
        started = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - started)
    ratio = seconds[1] / seconds[0]
    return [label, *(f"{each:.1f}" for each in seconds), f"{ratio:.1f}", f"at least {bound}", met(ratio >= bound)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--insurance", type=Path, help="a local copy of the insurance table, instead of downloading it")
    insurance = open_named(Store(MODELS), "auto-insurance", parser.parse_args().insurance)
    housing = open_named(Store(MODELS), "california-housing")
    ten, five = split(KFold(10), insurance.dataset), split(KFold(5, shuffle=True, random_state=0), housing.dataset)
    print_machine()
    rows = [
        compared(
            "Ten insurance folds of `reference`",
            lambda: recipe_predictions(insurance.dataset, insurance.spec.recipes["reference"], ten, 0),
            lambda: plain_keras(insurance, ten),
            20,
        ),
        compared(
            "All of `train california-housing`, against five folds of `reference`",
            train_command,
            lambda: plain_keras(housing, five),
            1,
        ),
    ]
    print_table("Wall-clock seconds", ["Work", "Ours", "`model.fit`", "Times faster", "Target", ""], rows)


if __name__ == "__main__":
    main()
