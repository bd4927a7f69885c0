"""Whether prices on policy tables hang on the seed, and whether quotes add up to the cost."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import tabserve
from benchmarks import commands
from benchmarks.common import ROOT, met, print_machine, print_table

SEEDS = (0, 1)
LARGEST_SHARE = 0.01


@dataclass(frozen=True)
class Case:
    file: str
    target: str
    options: str = ""
    """`--use` keeps a rating factor that the release had, so that deviances compare."""
    exposure: str | None = None
    per_year: float = 1.0
    released: str | None = ""
    """What the release must be told to fit the same on the same folds. None if it cannot."""


CASES = {
    "motorcycle-costs": Case("swedish-motorcycle.csv.gz", "ClaimAmount", "--ignore ClaimNb --use Gender", "Exposure"),
    "motorcycle-counts": Case("swedish-motorcycle.csv.gz", "ClaimNb", "--ignore ClaimAmount --use Gender", "Exposure"),
    "cells": Case("swedish-cells.csv", "Payment", "--ignore Claims --exposure Insured", "Insured"),
    "premiums": Case(
        "french-premiums.parquet",
        "Payment",
        "--ignore PremTot --use DrivGender --use MaritalStatus",
        released="--time Year",
    ),
    "game-2015": Case(
        "french-game-2015.parquet",
        "Numtppd",
        "--use Gender",
        "Exppdays",
        per_year=365,
        released="--exposure Exppdays --ignore PolNum --time CalYear",
    ),
    "game-2017": Case("french-game-2017.parquet", "claim_amount", released=None),
    "french-counts": Case("french-motor.parquet", "ClaimNb", "--ignore ClaimAmount", "Exposure"),
    "french-costs": Case("french-motor.parquet", "ClaimAmount", "--ignore ClaimNb", "Exposure"),
}


@dataclass(frozen=True)
class Run:
    quotes: np.ndarray
    """For a year of each row; NaN where it is refused."""
    deviance: float
    cpu_seconds: float


def train(
    case: Case, file: Path, policies: pd.DataFrame, options: list[str], checkout: Path, *, is_released: bool
) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        arguments = [file, "--target", case.target, "--name", "prices", "--models", folder, *options]
        cost = commands.tabserve("train", *arguments, checkout=checkout, may_fail=True)
        manifest = json.loads((Path(folder) / "prices/versions/1/manifest.json").read_text())
        asked = policies.drop(columns=[case.target, case.exposure], errors="ignore")
        quotes = tabserve.load("prices", version=1, models=folder).predict(asked)["prediction"].to_numpy(dtype=float)
    # The release counts a rate in the exposure's own unit. Its only such case is Poisson, whose deviance scales alike.
    scale = case.per_year if is_released else 1.0
    return Run(quotes * scale, manifest["evaluation"]["scores"]["deviance"]["mean"] * scale, cost.cpu_seconds)


def without_use(options: list[str]) -> list[str]:
    pairs = zip(options[::2], options[1::2], strict=True)
    return [word for pair in pairs if pair[0] != "--use" for word in pair]


def measure(case: Case, policies: pd.DataFrame, runs: list[Run]) -> list[str]:
    first, second = (run.quotes for run in runs)
    moves = np.abs(second / first - 1)
    median, far = np.nanmedian(moves), np.mean(moves > 0.25)
    years = np.ones(len(policies)) if case.exposure is None else policies[case.exposure].to_numpy() / case.per_year
    costs = policies[case.target].to_numpy()
    totals = [np.nansum(run.quotes * years) / costs.sum() for run in runs]
    total = max(totals, key=lambda each: abs(each - 1))
    row = [f"{median:.1%}, {met(median <= 0.04)}", f"{far:.1%}, {met(far <= 0.02)}"]
    row += [f"{total:.3f}, {met(abs(total - 1) <= 0.02)}", largest_rows(runs, years, costs)]
    deviance = np.mean([run.deviance for run in runs])
    return [*row, f"{deviance:.5g}", f"{np.mean([run.cpu_seconds for run in runs]):.0f}"]


def largest_rows(runs: list[Run], years: np.ndarray, costs: np.ndarray) -> str:
    if np.ptp(years) == 0:
        return ""
    largest = years >= np.quantile(years, 1 - LARGEST_SHARE)
    shares = [np.nansum((run.quotes * years)[largest]) / costs[largest].sum() for run in runs]
    share = max(shares, key=lambda each: abs(each - 1))
    return f"{share:.3f}, {met(abs(share - 1) <= 0.05)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder of the policy tables")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--recipe", default="default")
    parser.add_argument("--released", type=Path, help="a checkout of the release to run beside this one")
    arguments = parser.parse_args()
    print_machine()
    rows = []
    for name in arguments.only:
        case = CASES[name]
        file = arguments.tables / case.file
        policies = pd.read_parquet(file) if file.suffix == ".parquet" else pd.read_csv(file)
        sides = {arguments.recipe: (ROOT, [*case.options.split(), "--recipe", arguments.recipe])}
        if arguments.released and case.released is not None:
            sides["released"] = arguments.released, without_use(case.options.split()) + case.released.split()
        for side, (checkout, options) in sides.items():
            seeded = [[*options, "--seed", str(seed)] for seed in SEEDS]
            runs = [train(case, file, policies, each, checkout, is_released=side == "released") for each in seeded]
            rows.append([name, side, *measure(case, policies, runs)])
            print(*rows[-1], sep=" | ", file=sys.stderr)
    header = ["Table", "Model", "Median move", "Moved by over a quarter", "Quotes over cost", "Of the largest rows"]
    print_table("Two seeds", [*header, "Held-out deviance", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
