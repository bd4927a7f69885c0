"""Every public table of 5,000 rows or more, and made-up ones that are narrow, middling and wide."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path


@dataclass(frozen=True)
class Table:
    read: Callable[[Path], object]
    """From the folder of public tables to a Polars frame."""
    target: str
    options: tuple[str, ...] = ()
    scored_rows: int = 500_000


def public(file: str, *without: str, has_header: bool = True) -> Callable[[Path], object]:
    return partial(_read, file, without, has_header)


def _read(file: str, without: tuple[str, ...], has_header: bool, folder: Path):
    import polars as pl

    if file.endswith(".parquet"):
        return pl.read_parquet(folder / file).drop(without)
    frame = pl.read_csv(folder / file, has_header=has_header, infer_schema_length=None, null_values=[" ", "NA"])
    frame = frame.filter(pl.any_horizontal(pl.all().is_not_null()))
    return frame.drop(without).with_columns(pl.col(pl.String).str.strip_chars())


def made_up(rows: int, columns: int, folder: Path):
    """Loans with correlated, skewed numbers, of which the first matter most.

    There is no category, since one would make CatBoost several times slower, and so flatter us.
    """
    import numpy as np
    import polars as pl

    generator = np.random.default_rng(columns)
    hidden = generator.normal(size=(rows, columns)) * 0.8 + generator.normal(size=(rows, 1)) * 0.6
    sizes = generator.choice([-1, 1], columns) * 0.8 / np.arange(1, columns + 1)
    logit = -1.5 + np.tanh(hidden) @ sizes * 1.5 + 0.5 * (hidden[:, 0] > 0) * hidden[:, 1]
    frame = {f"x{place}": np.exp(6 + 0.8 * values).round(place % 3) for place, values in enumerate(hidden.T)}
    return pl.DataFrame(frame | {"defaulted": (generator.random(rows) < 1 / (1 + np.exp(-logit))).astype(int)})


TABLES = {
    "leaky-loans": Table(public("lending-club-leaky.csv.gz", "recoveries"), "defaulted"),
    "hmeq": Table(public("hmeq.csv"), "BAD"),
    "telco": Table(public("Telco-Customer-Churn.csv"), "Churn"),
    "applications": Table(public("applications.csv.gz"), "bad"),
    "lending-2010": Table(public("lending-club-2007-2010.csv.gz"), "defaulted"),
    "lending-2011": Table(public("lending-club-2011.csv.gz"), "defaulted"),
    "adult": Table(public("adult-train.csv", has_header=False), "column_14", ("--adverse", "<=50K")),
    "premiums": Table(public("french-premiums.parquet", "PremTot"), "Payment"),
    "diamonds": Table(public("diamonds.csv"), "price"),
    "motorcycle": Table(public("swedish-motorcycle.csv.gz", "ClaimNb"), "ClaimAmount"),
    "game-2015": Table(public("french-game-2015.parquet"), "Numtppd"),
    "game-2017": Table(public("french-game-2017.parquet"), "claim_amount"),
    "french-motor": Table(public("french-motor.parquet", "ClaimAmount"), "ClaimNb"),
    "5-columns": Table(partial(made_up, 100_000, 5), "defaulted"),
    "20-columns": Table(partial(made_up, 30_000, 20), "defaulted"),
    "50-columns": Table(partial(made_up, 30_000, 50), "defaulted"),
    "500-columns": Table(partial(made_up, 5000, 500), "defaulted", scored_rows=50_000),
}
