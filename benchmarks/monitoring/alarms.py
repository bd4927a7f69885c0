"""False alarms, and the time to find a wrong level: `python -m benchmarks.monitoring.alarms [--years N]`.

Each book has thirty rating tables, trained on tables of their own, so a sound model is as imperfect as a real one.
A year's monthly runs go through the tests behind the alarms. Each run sees the months that are mature by then.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

import tabserve
from benchmarks.common import met, print_table
from tabserve.families.binary import Binary
from tabserve.library import LoadedModel
from tabserve.model.drift import compare, count_bins
from tabserve_training.assessment.calibration import SUMS, Bands
from tabserve_training.monitor.signals import level_signal, ranking_signal

MONTHLY_CASES = 2000
_TRAINING_ROWS = 40_000
_POOL_ROWS = 200_000
_MODELS = 30
_BANDS = 100
_MONTHS = [date(2030, month, 1) for month in range(1, 13)]
_GOES_WRONG = 6
"""The months that are sound before the level changes."""


@dataclass(frozen=True)
class Book:
    title: str
    family: str
    rate: float
    """Of defaults or claims."""

    def cases(self, generator: np.random.Generator, rows: int) -> tuple[pl.DataFrame, np.ndarray]:
        """With each one's true rate."""
        debt, age, region = (
            generator.normal(size=rows),
            generator.uniform(18, 80, rows),
            generator.integers(6, size=rows),
        )
        risk = np.exp(0.5 * np.tanh(debt / 2) * 2 + 0.6 * (age < 28) + 0.1 * region)
        columns = {"debt": debt.round(2), "age": age.round(), "region": np.array(list("abcdef"))[region]}
        return pl.DataFrame(columns), self.rate * risk / 1.62  # the mean of `risk`

    def outcomes(self, generator: np.random.Generator, rates: np.ndarray) -> np.ndarray:
        if self.family == "binary":
            return (generator.random(len(rates)) < rates).astype(float)
        claims = generator.poisson(rates)
        if self.family == "poisson":
            return claims.astype(float)
        costs = generator.lognormal(7, 1.2, claims.sum())
        return np.bincount(np.repeat(np.arange(len(rates)), claims), costs, len(rates)).round()


BOOKS = [
    Book("Loans, 15% bad", "binary", 0.15),
    Book("Loans, 10% bad", "binary", 0.10),
    Book("Loans, 3% bad", "binary", 0.03),
    Book("Claim counts, 10% a year", "poisson", 0.10),
    Book("Claim costs, lognormal", "tweedie", 0.10),
]


class Years:
    def __init__(self, book: Book, model: LoadedModel, generator: np.random.Generator) -> None:
        self._book, self._model, self._generator = book, model, generator
        table, self._rates = book.cases(generator, _POOL_ROWS)
        rows = model.check.columns({name: table[name].to_numpy() for name in table.columns}, len(table))
        self._scores = model.family.monitored(model.score(rows).columns)
        self._bands = np.unique(self._scores, return_inverse=True)[1]
        self._bands = self._bands * _BANDS // (self._bands.max() + 1)

    def alarms(self, factor: float) -> Iterator[set[str]]:
        """Those of each of twelve monthly runs. After half of the year, the true level is `factor` times as high."""
        family, mature = self._model.family, pl.DataFrame()
        for number, month in enumerate(_MONTHS):
            chosen = self._generator.integers(_POOL_ROWS, size=MONTHLY_CASES)
            scores, ones = self._scores[chosen], np.ones(MONTHLY_CASES)
            y = self._book.outcomes(self._generator, self._rates[chosen] * (factor if number >= _GOES_WRONG else 1))
            each = Bands.of_cases(family, y, scores, ones, ones)
            sums = {name: np.bincount(self._bands[chosen], getattr(each, name), _BANDS) for name in SUMS}
            tally = pl.DataFrame(sums | {"band": np.arange(_BANDS), "month": [month] * _BANDS})
            mature = pl.concat([mature, tally.filter(pl.col("cases") > 0)])
            if factor != 1 and number < _GOES_WRONG:
                continue
            training = self._model.manifest.prediction_distribution
            found = {
                "level": level_signal(family, mature),
                "ranking": factor == 1 and ranking_signal(family, mature),
                "stability": compare(training, count_bins(training.edges, scores))["status"] == "drift",
            }
            yield {kind for kind, signal in found.items() if signal}

    def months_to_find(self, factor: float) -> float:
        return next((months for months, found in enumerate(self.alarms(factor), 1) if "level" in found), np.inf)


def measure(book: Book, years: int, seed: int, folder: Path) -> list[str]:
    generator = np.random.default_rng(seed)
    false_alarms, rises, falls = [], [], []
    for number in range(_MODELS):
        table, rates = book.cases(generator, _TRAINING_ROWS)
        table = table.with_columns(loss=book.outcomes(generator, rates))
        family = {"adverse": "1.0"} if book.family == "binary" else {"family": book.family}
        model = tabserve.train(table, "loss", name=f"m{number}", recipe="rating", models=folder, quiet=True, **family)
        assert isinstance(model.family, Binary) == (book.family == "binary")
        simulated = Years(book, model, generator)
        false_alarms += [any(simulated.alarms(1)) for _ in range(years // _MODELS)]
        rises += [simulated.months_to_find(1.2) for _ in range(years // _MODELS)]
        falls += [simulated.months_to_find(0.8) for _ in range(years // _MODELS)]
    cells = [book.title, f"{np.mean(false_alarms):.1%}, {met(np.mean(false_alarms) < 0.05)}"]
    for months in (rises, falls):
        median = np.quantile(months, 0.5, method="higher")
        cells += [f"{np.mean(np.array(months) <= 2):.0%}", f"{median:g}" if np.isfinite(median) else "over 6"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--years", type=int, default=1200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    def rows() -> Iterator[list[str]]:
        for book in BOOKS:
            with tempfile.TemporaryDirectory() as folder:
                yield measure(book, arguments.years, arguments.seed, Path(folder))

    header = ["Book", "Sound years with an alarm", "20% up: found in two months", "Median months"]
    print_table("Alarms", [*header, "20% down: found in two months", "Median months"], rows())


if __name__ == "__main__":
    main()
