"""Claim counts and costs of French motor policies, against a GLM and LightGBM, with only --target and --ignore."""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder

import tabserve
from benchmarks import commands
from benchmarks.common import met, print_machine, print_table

POWERS = {"ClaimNb": 1.0, "ClaimAmount": 1.5}
EXPOSURE = "Exposure"


def inputs(policies: pd.DataFrame) -> pd.DataFrame:
    return policies.drop(columns=[*POWERS, EXPOSURE, "IDpol"], errors="ignore")


def glm_rates(train: pd.DataFrame, test: pd.DataFrame, target: str) -> np.ndarray:
    features = make_column_transformer(
        (KBinsDiscretizer(10, quantile_method="linear", random_state=0), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    glm = TweedieRegressor(power=POWERS[target], link="log", alpha=1e-4, solver="newton-cholesky")
    glm.fit(features.fit_transform(inputs(train)), train[target] / train[EXPOSURE], sample_weight=train[EXPOSURE])
    return glm.predict(features.transform(inputs(test)))


def lightgbm_rates(train: pd.DataFrame, test: pd.DataFrame, target: str) -> np.ndarray:
    parts = train_test_split(train, test_size=0.15, random_state=0)
    learned, watched = (lightgbm.Dataset(inputs(p), p[target] / p[EXPOSURE], weight=p[EXPOSURE]) for p in parts)
    settings = {"objective": "poisson" if POWERS[target] == 1 else "tweedie", "learning_rate": 0.05, "verbose": -1}
    stopping = lightgbm.early_stopping(50, verbose=False)
    return lightgbm.train(settings, learned, 3000, [watched], callbacks=[stopping]).predict(inputs(test))


def compare(train: pd.DataFrame, test: pd.DataFrame, target: str, folder: Path, released: Path | None) -> list[str]:
    (other,) = POWERS.keys() - {target}
    options = [folder / "train.parquet", "--target", target, "--ignore", other, "--name", target]
    cost = commands.tabserve("train", *options, "--models", folder / "ours")
    quotes = tabserve.load(target, models=folder / "ours").predict(inputs(test))
    refused = quotes["error"].notna()
    constant = train[target].sum() / train[EXPOSURE].sum()
    rates = {
        "constant": np.full(len(test), constant),
        "GLM": glm_rates(train, test, target),
        "LightGBM": lightgbm_rates(train, test, target),
        "ours": quotes["prediction"].where(~refused, constant).to_numpy(),
    }
    actual, exposure = test[target] / test[EXPOSURE], test[EXPOSURE]
    deviance = {
        name: mean_tweedie_deviance(actual, rate, sample_weight=exposure, power=POWERS[target])
        for name, rate in rates.items()
    }
    way = (deviance["GLM"] - deviance["ours"]) / (deviance["GLM"] - deviance["LightGBM"])
    total = rates["ours"] @ exposure / (constant * exposure.sum())
    row = [f"`{target}`", *(f"{each:.4f}" if each < 1 else f"{each:.2f}" for each in deviance.values())]
    row += [f"{way:.0%}, {met(way >= 1)}", f"{total:.3f}, {met(abs(total - 1) <= 0.02)}", str(refused.sum())]
    row += [f"{cost.seconds:.0f}", f"{cost.megabytes:,.0f}, {met(cost.megabytes <= 4000)}"]
    if released is None:
        return [*row, ""]
    before = commands.tabserve("train", *options, "--models", folder / "released", checkout=released, may_fail=True)
    ratio = cost.seconds / before.seconds
    cpu_ratio = cost.cpu_seconds / before.cpu_seconds
    return [*row, f"{ratio:.2f} (CPU {cpu_ratio:.2f}), {met(ratio <= 3)}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="freMTPL2 as Parquet, with ClaimNb, ClaimAmount and Exposure")
    parser.add_argument("--released", type=Path, help="a checkout of the release to time beside this one")
    arguments = parser.parse_args()
    print_machine()
    policies = pd.read_parquet(arguments.table)
    policies = policies.astype(dict.fromkeys(policies.select_dtypes(exclude="number"), "category"))
    train, test = train_test_split(policies, test_size=0.25, random_state=0)
    with tempfile.TemporaryDirectory() as name:
        train.to_parquet(Path(name) / "train.parquet", index=False)
        rows = []
        for target in POWERS:
            rows.append(compare(train, test, target, Path(name), arguments.released))
            print(*rows[-1], sep=" | ", file=sys.stderr)
    header = ["Target", "Constant", "GLM", "LightGBM", "Ours", "Of the way from the GLM to LightGBM"]
    header += ["Total over the constant's", "Refused", "Seconds", "Peak MB", "Time over the release's"]
    print_table("Mean deviance of the yearly rate on the test quarter", header, rows)


if __name__ == "__main__":
    main()
