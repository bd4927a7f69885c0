"""How long a change on the review page takes to show. `--tables` is the folder with french-motor.parquet."""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from benchmarks.commands import tabserve
from benchmarks.common import ROOT, print_machine, print_table
from tabserve.api.errors import json_response
from tabserve.common.blas import one_blas_thread
from tabserve.store.folder import Store
from tabserve_training.review.changes import Change
from tabserve_training.review.session import Session
from tabserve_training.review.subject import Subject

_CHANGE: TypeAdapter[Change] = TypeAdapter(Change)
_CHANGES = [
    {"kind": "bands", "input": "driv_age", "edges": [21, 25, 40, 60]},
    {"kind": "fix", "table": "driv_age", "cell": 0, "value": 1.2},
    {"kind": "direction", "field": "veh_age", "direction": "free"},
]
_HASTY_CHANGES = [{"kind": "bands", "input": "driv_age", "edges": [21, 25, 40, last]} for last in (55, 65, 70)]
_HASTE_SECONDS = 1.0  # by then the folds of the change before are being fitted


def with_noise(motor: pl.DataFrame) -> pl.DataFrame:
    generator = np.random.default_rng(0)
    noise = {f"noise_{number}": generator.integers(0, 100, len(motor)) for number in range(191)}
    return motor.with_columns(**noise)


def with_towns(motor: pl.DataFrame) -> pl.DataFrame:
    towns = np.random.default_rng(0).permutation(len(motor)) % 20_000
    return motor.with_columns(Town=pl.Series([f"town {town}" for town in towns]))


_CASES: dict[str, tuple[str, Callable[[pl.DataFrame], pl.DataFrame]]] = {
    "sample": ("50,000 rows", lambda motor: motor.sample(50_000, seed=0)),
    "all": ("All 678,013 rows", lambda motor: motor),
    "wide": ("10,000 rows, 200 fields", lambda motor: with_noise(motor.sample(10_000, seed=0))),
    "levels": ("100,000 rows, 20,000 levels", lambda motor: with_towns(motor.sample(100_000, seed=0))),
}


@contextmanager
def timed(times: list[tuple[float, float]]) -> Iterator[None]:
    clock, processor = time.perf_counter(), time.process_time()
    yield
    times.append((time.perf_counter() - clock, time.process_time() - processor))


def shown(times: list[tuple[float, float]]) -> str:
    clock, processor = map(median, zip(*times, strict=True))
    return f"{clock:.2f} s ({processor:.2f} s)"


def measure(table: pl.DataFrame, folder: Path) -> list[str]:
    table.write_parquet(folder / "motor.parquet")
    options = ["--target", "ClaimNb", "--exposure", "Exposure", "--ignore", "ClaimAmount", "--recipe", "rating"]
    options += ["--category", "Town"] * ("Town" in table.columns)
    tabserve("train", str(folder / "motor.parquet"), *options, "--models", str(folder / "models"), checkout=ROOT)
    session = Session(Subject(Store(folder / "models"), "motor"))
    session.background.wait()

    def make(change: object, times: list[tuple[float, float]]) -> None:
        with timed(times):
            session.change(session.revision, _CHANGE.validate_python(change))
            json_response(session.overview())
            json_response(session.view().of("driv_age"))

    changes: list[tuple[float, float]] = []
    for change in _CHANGES:
        session.background.stop()
        session.background.wait()
        make(change, changes)
    hasty: list[tuple[float, float]] = []
    for change in _HASTY_CHANGES:
        time.sleep(_HASTE_SECONDS)
        make(change, hasty)
    session.background.stop()
    session.background.wait()
    session.background.start(session.state, [])
    later: list[tuple[float, float]] = []
    with timed(later):
        session.background.wait()
    looks: list[tuple[float, float]] = []
    with timed(looks):
        json_response(session.view().of("town" if "Town" in table.columns else "region"))
    return [shown(changes), shown(hasty), shown(later), shown(looks)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=Path, default=ROOT.parent / "shared" / "data" / "tables")
    parser.add_argument("--only", nargs="+", choices=_CASES, default=list(_CASES))
    arguments = parser.parse_args()
    motor = pl.read_parquet(arguments.tables / "french-motor.parquet")

    def lines() -> Iterator[list[str]]:
        for title, make in map(_CASES.__getitem__, arguments.only):
            with tempfile.TemporaryDirectory() as folder, one_blas_thread():
                yield [title, *measure(make(motor), Path(folder))]

    print_machine()
    header = [
        "French motor",
        "A change",
        "One while folds are fitted",
        "Then held-out scores and misses",
        "Opening a field",
    ]
    print_table("Median time on the clock (and of the processor)", header, lines())


if __name__ == "__main__":
    main()
