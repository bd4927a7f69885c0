"""Time and memory on a long log: `python -m benchmarks.monitoring.scale [--rows N]`. Ten million take 6 GB of disk."""

from __future__ import annotations

import argparse
import tempfile
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import orjson
import polars as pl

import tabserve
from benchmarks import commands
from benchmarks.common import met, print_machine, print_table
from tabserve.api.observers.inputs import LoggedInputs
from tabserve.api.observers.observer import row_bodies

_FIELDS = 12
_DAYS = 730
_POOL_ROWS = 20_000
_MARK = "\0"


def write(folder: Path, rows: int) -> None:
    """Two years, a file a day. A tenth of the rows repeat a quote, and every case has an outcome."""
    generator = np.random.default_rng(0)
    values = generator.normal(size=(_POOL_ROWS, _FIELDS)).round(3)
    risks = 1 / (1 + np.exp(2.3 - values[:, :6].sum(axis=1) / 3))
    table = pl.DataFrame(values, [f"characteristic_{number}" for number in range(_FIELDS)])
    table = table.with_row_index("loan_id").with_columns(bad=(generator.random(_POOL_ROWS) < risks).astype(int))
    model = tabserve.train(
        table, "bad", name="risk", recipe="rating", id="loan_id", models=folder / "models", quiet=True
    )
    predictions = model.score(model.check.rows(table.drop("bad").to_dicts()))
    inputs = LoggedInputs(model).encode(predictions.rows, {"loan_id": [_MARK] * _POOL_ROWS})
    halves = [line.split(orjson.dumps(_MARK)) for line in inputs]
    before = pl.Series([b'","model":"risk","version":1,"trial":false,"inputs":' + one for one, _ in halves])
    after = pl.Series(
        [b'%b,"answer":%b}' % (own[1], body) for own, body in zip(halves, row_bodies(model, predictions), strict=True)]
    )
    before, after = before.cast(pl.String), after.cast(pl.String)

    (folder / "log").mkdir()
    daily = -(-rows // _DAYS)
    with (folder / "outcomes.csv").open("wb") as outcomes:
        for number in range(_DAYS):
            day = date(2024, 1, 1) + timedelta(number)
            pooled = generator.integers(_POOL_ROWS, size=daily * 9 // 10)
            cases = pl.DataFrame({"loan_id": np.arange(len(pooled)) + number * daily, "row": pooled})
            quotes = pl.concat([cases, cases.head(daily - len(cases))])
            microsecond = pl.int_range(pl.len()).cast(pl.String).str.zfill(6)
            parts = [
                pl.lit(f'{{"time":"{day}T12:00:00.'),
                microsecond,
                pl.lit('Z","request_id":"ec695a01b3c5-'),
                microsecond,
            ]
            parts += [pl.lit(before[quotes["row"]]), pl.format('"L{}"', "loan_id"), pl.lit(after[quotes["row"]])]
            lines = quotes.select(pl.concat_str(parts))
            lines.write_csv(folder / "log" / f"decisions-{day}.jsonl", include_header=False, quote_style="never")
            is_bad = generator.random(len(pooled)) < risks[pooled]
            days = pl.Series(np.datetime64(day) + generator.integers(30, 360, len(pooled)))
            known = cases.select(
                loan_id=pl.format("L{}", "loan_id"),
                bad=is_bad.astype(int),
                default_date=pl.when(pl.Series(is_bad)).then(days),
            )
            known.write_csv(outcomes, include_header=not number)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        commands.in_own_process(write, folder, rows)
        size = sum(file.stat().st_size for file in (folder / "log").iterdir())
        command = ["monitor", "risk", "--log", folder / "log", "--models", folder / "models"]
        found = []
        for title, more in (("The log alone", []), ("With an outcome a case", ["--outcomes", folder / "outcomes.csv"])):
            cost = commands.tabserve(*command, *more, may_fail=True)
            speeds = [f"{rows / seconds:,.0f}" for seconds in (cost.seconds, cost.cpu_seconds)]
            is_met = rows / cost.seconds >= 200_000 and cost.megabytes <= 1000
            found.append([title, f"{cost.seconds:.0f}", *speeds, f"{cost.megabytes:.0f}", met(is_met)])
    header = ["", "Seconds", "Rows a second", "Rows a CPU second", "Peak MB", ""]
    print_table(f"{rows:,} logged rows of {size // rows} bytes", header, found)


if __name__ == "__main__":
    main()
