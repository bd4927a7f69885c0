"""The rating table's accuracy, cells and time, beside the results that `benchmarks.rating.rivals` kept."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.common import print_machine, print_table
from benchmarks.rating.cases import CASES, Case
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve.tables.scoring.checking import check_frame
from tabserve.tariffs.book import RateBook
from tabserve_training.fitting.fit import fit
from tabserve_training.project.opening import open_file
from tabserve_training.recipes import resolve_recipe
from tabserve_training.spec.overrides import Overrides

RIVALS = ("EBM", "glum", "optbinning")


def rating_table(case: Case, train: pd.DataFrame, test: pd.DataFrame, free: bool) -> dict[str, float]:
    """With an inferred spec, and its directions unless `free`. A row that it refuses gets the constant."""
    # The rivals read sex and the like, which would be protected.
    used = [column for column in train if column.lower() in ("gender", "partner")]
    overrides = Overrides(
        case.target,
        use=used,
        free=list(case.inputs(train)) if free else (),
        adverse="1" if case.power is None else None,
    )
    with tempfile.TemporaryDirectory() as name:
        train.to_parquet(Path(name) / "train.parquet", index=False)
        dataset = open_file(Store(Path(name)), "case", Path(name) / "train.parquet", ReadOptions(), overrides).dataset

    started = time.process_time()
    with threadpool_limits(1):
        (fitted,) = fit(dataset, resolve_recipe("rating", {}, dataset.rows), [np.arange(dataset.rows)], seed=0)
    seconds = time.process_time() - started

    constant = np.full(len(test), np.average(case.rates(train), weights=case.weights(train)))
    rows = check_frame(fitted.model.fields, case.inputs(test))
    predicted = constant.copy()
    predicted[rows.accepted()] = fitted.model.score(rows).columns["probability_1" if case.power is None else "rate"]
    return {
        "loss": case.loss(test, predicted),
        "constant": case.loss(test, constant),
        "cells": RateBook.of(fitted.definition, fitted.tensors).cell_count,
        "cpu_seconds": seconds,
        "refused": len(rows.problems),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="the folder of the public tables")
    parser.add_argument("results", type=Path, help="the folder of the rivals' results")
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    parser.add_argument("--free", action="store_true", help="infer no directions, as the rivals keep none")
    arguments = parser.parse_args()
    print_machine()
    rows = []
    for title, case in CASES.items():
        if arguments.only not in title:
            continue
        ours = pd.DataFrame([rating_table(case, *split, arguments.free) for split in case.splits(arguments.tables)])
        paths = {name: arguments.results / f"{title}, {name}.json" for name in RIVALS}
        rivals = {name: pd.DataFrame(json.loads(path.read_text())) for name, path in paths.items() if path.exists()}
        gains = {
            name: 1 - each["loss"].sum() / ours["constant"].sum() for name, each in ({"ours": ours} | rivals).items()
        }
        ebm = rivals["EBM"]
        row = [title, *(f"{gains[name]:.2%}" if name in gains else "" for name in ("ours", *RIVALS))]
        row += [f"{gains['ours'] / gains['EBM']:.3f}", f"{ours['cells'].max():,}", f"{ebm['cells'].max():,}"]
        row += [f"{ours['cpu_seconds'].mean():.1f}", f"{ebm['cpu_seconds'].mean():.1f}", str(ours["refused"].sum())]
        print(*row, "by fold:", *ours["loss"].round(4), sep=" | ", file=sys.stderr)
        rows.append(row)
    header = ["Table", "Ours", *RIVALS, "Ours over EBM", "Our cells", "EBM's", "Our CPU seconds", "EBM's", "Refused"]
    print_table("The share of a constant's loss that each model removes, on held-out rows", header, rows)


if __name__ == "__main__":
    main()
