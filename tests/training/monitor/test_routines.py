"""The monthly routines of the manual, on books whose level has risen."""

import shlex
from datetime import date

import numpy as np
import polars as pl
import pytest

import tabserve
from tests.helpers import run
from tests.manual import blocks, run_shown
from tests.training.monitor.years import backdated, loans, policies

pytestmark = pytest.mark.slow

MONTHS = [date(2020 + number // 12, number % 12 + 1, 15) for number in range(18)]


def follow_routine(page, folder):
    check, mend = blocks(page, "Each month", "sh")
    said = run(*shlex.split(check)[1:], cwd=folder, status=3).stdout
    assert "action needed" in said and "above expected" in said and len(said.splitlines()) < 9
    assert "The base goes from" in run_shown(mend, folder)
    assert "no action needed" in run_shown(check, folder)
    return (folder / "monitor.html").read_text()


def test_a_lenders_routine(tmp_path):
    def book(rows, seed, level, issued):
        table = loans(rows, seed, level).rename({"Loan ID": "loan_id", "status": "defaulted"})
        return table.with_columns(pl.col("defaulted").replace({"bad": "yes", "good": "no"}), issued=issued)

    past = book(8000, 0, 1, pl.Series(np.datetime64("2017-01-01") + np.arange(8000) // 8))
    tabserve.train(
        past, "defaulted", name="credit", id="loan_id", recipe="rating", models=tmp_path / "models", quiet=True
    )
    months = [book(800, seed, 1.5, day) for seed, day in enumerate(MONTHS, 1)]
    with backdated(tmp_path / "models", tmp_path / "decisions") as send:
        for day, table in zip(MONTHS, months, strict=True):
            send("credit", day, table.drop("defaulted").cast({"issued": str}))
    recent = pl.concat(months)
    went_bad = pl.col("issued") + pl.duration(days=pl.Series(np.random.default_rng(0).integers(1, 365, len(recent))))
    is_known = (pl.col("defaulted") == "yes") & (went_bad <= MONTHS[-1])
    recent = recent.with_columns(
        default_date=pl.when(is_known).then(went_bad), defaulted=is_known.replace_strict({True: "yes", False: "no"})
    )
    recent.select("loan_id", "defaulted", "default_date").write_csv(tmp_path / "outcomes.csv")
    recent.select(past.columns).write_csv(tmp_path / "recent-loans.csv")
    page = follow_routine("lenders.md", tmp_path)
    assert "Vintage curves" in page and "Cases too young to judge" in page


def test_an_insurers_routine(tmp_path):
    def book(rows, seed, level):
        table = policies(rows, seed, level).rename({"policy": "quote_id"})
        costs = np.random.default_rng(seed).gamma(2 * table["claims"].to_numpy(), 500).round()
        return table.drop("claims").with_columns(cost=costs)

    options = {"name": "premium", "id": "quote_id", "recipe": "rating", "models": tmp_path / "models", "quiet": True}
    tabserve.train(book(10_000, 0, 1), "cost", **options)
    months = [book(1500, seed, 1.5) for seed in range(1, len(MONTHS) + 1)]
    with backdated(tmp_path / "models", tmp_path / "decisions") as send:
        for day, table in zip(MONTHS, months, strict=True):
            send("premium", day, table.select("quote_id", "power"))
    pl.concat(months).drop("power").write_csv(tmp_path / "claims.csv")
    pl.concat(months[:3]).write_csv(tmp_path / "recent-policies.csv")
    assert "Mean prediction" in follow_routine("insurers.md", tmp_path)
