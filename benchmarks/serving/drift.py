"""How soon drift shows, and how often it shows for nothing: `python -m benchmarks.serving.drift`.

Feeds of rows that the model was not trained on are dealt out to the counters of several workers.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import tabserve
from benchmarks.common import MODELS, met, print_table
from tabserve.api.observers.counters import Counters
from tabserve.api.observers.drift import WINDOW_ROWS, Drift
from tabserve.api.observers.traffic import Traffic
from tabserve.library import LoadedModel
from tabserve.model.drift import compare, count_bins

_WORKERS = 4
_REQUEST_ROWS = 5
_CALM_WINDOWS = 500
_STEP_ROWS = 25
_MOST_ROWS = 500


class Feed:
    def __init__(self, model: LoadedModel, folder: Path) -> None:
        folder.mkdir()
        self._model = model
        self._workers = [Traffic(model, Counters(folder)) for _ in range(_WORKERS)]
        self._generator = np.random.default_rng(0)

    def prepare(self, table: pl.DataFrame) -> np.ndarray:
        """What is counted of each row that the model accepts: its inputs, and then its prediction."""
        rows = self._model.check.columns({name: table[name].to_list() for name in table.columns}, len(table))
        return self._model.monitored(self._model.score(rows))

    def send(self, prepared: np.ndarray, rows: int) -> dict:
        for _ in range(rows // _REQUEST_ROWS):
            request = prepared[self._generator.integers(len(prepared), size=_REQUEST_ROWS)]
            worker = self._workers[self._generator.integers(_WORKERS)]
            worker.begin(_REQUEST_ROWS)
            worker.count(request)
        return Drift(worker, worker.records()).recent()

    def index_of(self, name: str, prepared: np.ndarray) -> float:
        """The field's stability index over all of these rows, which says how large a shift is."""
        distributions = self._workers[0].distributions
        training = distributions[name]
        values = prepared[:, list(distributions).index(name)]
        return compare(training, count_bins(training.edges, values))["psi"]


def made_up(count: int) -> pl.DataFrame:
    generator = np.random.default_rng(0)
    income = generator.lognormal(10.5, 0.6, count)
    columns = {
        "income": income,
        "age": generator.integers(18, 80, count),
        "balance": pl.Series(np.where(generator.random(count) < 0.2, np.nan, income * generator.random(count))),
        "region": [f"region {number}" for number in generator.geometric(0.12, count).clip(max=25)],
        "home": generator.choice(["own", "rent", "other"], count, p=[0.6, 0.35, 0.05]),
        "spend": income / 10 + generator.normal(0, 500, count),
    }
    return pl.DataFrame(columns).fill_nan(None)


def shifted(table: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """A number rises by the distance between its quartiles. A category becomes its commonest in half of the rows."""
    for name in table.columns:
        column = pl.col(name)
        if table[name].dtype == pl.String:
            change = pl.when(pl.int_range(pl.len()) % 2 == 0).then(column.mode().min()).otherwise(column)
        else:
            change = column + column.quantile(0.75) - column.quantile(0.25)
        yield name, table.with_columns(change.alias(name))


def rows_to_show(feed: Feed, name: str, prepared: np.ndarray) -> float:
    for rows in range(_STEP_ROWS, 2 * _MOST_ROWS, _STEP_ROWS):
        reading = feed.send(prepared, _STEP_ROWS)
        if any(entry["field"] == name and entry["status"] == "drift" for entry in reading["fields"]):
            return rows
    return np.inf


def measure(table: pl.DataFrame, target: str, training_rows: int, folder: Path) -> list[str]:
    table = table.sample(fraction=1, shuffle=True, seed=0)
    model = tabserve.train(table[:training_rows], target, name="feed", recipe="linear", models=folder, quiet=True)
    later = table[training_rows:].select(pl.col(field.column).alias(field.name) for field in model.inputs)
    feed = Feed(model, folder / "counts")
    calm = feed.prepare(later)
    alarms = sum(feed.send(calm, WINDOW_ROWS)["status"] == "drift" for _ in range(_CALM_WINDOWS))
    delays = {}
    indexes = {}
    for name, broken in shifted(later):
        prepared = feed.prepare(broken)
        delays[name] = rows_to_show(feed, name, prepared)
        indexes[name] = feed.index_of(name, prepared)
        feed.send(calm, 5 * WINDOW_ROWS)
    *others, slowest = sorted(delays, key=delays.__getitem__)
    is_met = alarms < _CALM_WINDOWS / 100 and delays[slowest] <= _MOST_ROWS
    return [
        f"{training_rows:,}",
        f"{alarms} of {_CALM_WINDOWS}",
        f"{delays[slowest]:g} ({slowest}, index {indexes[slowest]:.2f})",
        f"{delays[others[0]]:g} to {delays[others[-1]]:g}",
        met(is_met),
    ]


def main() -> None:
    housing = pl.read_csv(MODELS / "california-housing" / "data.csv.gz")
    rows = []
    for title, table, target in (("Housing", housing, "MedHouseVal"), ("Made up", made_up(20_000), "spend")):
        for training_rows in (500, 5000):
            with tempfile.TemporaryDirectory() as folder:
                rows.append([title, *measure(table, target, training_rows, Path(folder))])
    header = ["Table", "Training rows", "Calm windows with an alarm", "Rows to show the slowest shift", "The others"]
    print_table("Drift", [*header, ""], rows)


if __name__ == "__main__":
    main()
