"""Files of outcomes, and versions, that could lead to a believable wrong verdict."""

import shutil
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.store.folder import Store
from tabserve_training.assessment.maturity import Reach
from tabserve_training.monitor import review as reviewing
from tabserve_training.monitor import verdict
from tests.policy.frozen import published
from tests.training.monitor.years import backdated, loans, policies, review, serve_months


def train(folder, table):
    options = {"name": "credit", "id": "Loan ID", "recipe": "rating", "threshold": 0.25, "quiet": True}
    version = tabserve.train(table, "status", models=folder / "models", **options).version
    Store(folder / "models").promote("credit", version, force=True)


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    """Eight months of a sound model, whose defaults take up to three."""
    folder = tmp_path_factory.mktemp("book")
    train(folder, loans(10_000, 0))
    cases = serve_months(folder, [loans(600, month) for month in range(1, 9)])
    delays = pl.duration(days=pl.Series(np.random.default_rng(0).integers(5, 90, len(cases))))
    return folder, cases.with_columns(went_bad=pl.when(status="bad").then(pl.date(2020, "month", 10) + delays))


def exported(cases, day):
    is_bad = (pl.col("went_bad") <= day).fill_null(False)
    status = is_bad.replace_strict({True: "bad", False: "good"})
    known = cases.filter(pl.col("month") <= day.month)
    return known.select("Loan ID", status=status, went_bad=pl.when(is_bad).then("went_bad"))


@pytest.mark.parametrize("part_bytes", [2**30, 2**19])
def test_an_old_export_makes_no_case_mature_that_was_young_then(book, monkeypatch, part_bytes):
    monkeypatch.setattr(reviewing, "_PART_BYTES", part_bytes)
    folder, cases = book
    found = review(folder, exported(cases, date(2020, 4, 30)).drop("went_bad"), window=3)
    assert (found.maturity.as_of, found.scores[0].results.overall.cases) == (date(2020, 4, 10), 600)
    assert not found.findings and "the log goes on to 2020-08-10" in found.notes[-1]


def test_a_mistyped_date_makes_no_case_mature(book):
    folder, cases = book
    known = exported(cases, date(2020, 8, 31))
    known = known.with_columns(known["went_bad"].scatter(known["status"].index_of("bad"), date(2021, 8, 3)))
    found = review(folder, known, window=3)
    assert not found.findings and found.maturity.as_of == date(2020, 8, 31)
    with pytest.raises(tabserve.TabserveError, match="yet to come"):
        review(folder, known, as_of=date.today() + timedelta(30))


@pytest.mark.parametrize(
    ("offsets", "last"),
    [([], None), ([5], 5), ([0, 31], 31), ([0, 90], 0), ([0] * 300 + [30, 60, 200], 60), ([0, 90, 90, 10**5], 90)],
)
def test_dates_reach_as_far_as_they_follow_each_other(offsets, last):
    start, reach = date(2020, 1, 1), Reach()
    reach.add(pl.Series([None, *(start + timedelta(days) for days in offsets)], dtype=pl.Date))
    assert reach.last_day() == (None if last is None else start + timedelta(last))


def test_it_says_when_the_cases_that_are_left_out_would_bend_the_level(book):
    folder, cases = book
    known = exported(cases, date(2020, 12, 31))
    assert review(folder, known, window=3).notes == []

    is_some = pl.col("Loan ID").str.ends_with("1")
    running = known.with_columns(status=pl.when(~is_some | (pl.col("status") == "bad")).then("status"))
    assert "without them actual is too high" in review(folder, running, window=3).notes[0]
    renamed = known.with_columns(
        pl.col("Loan ID") + pl.when(is_some, status="bad").then(pl.lit("w")).otherwise(pl.lit(""))
    )
    assert review(folder, renamed, window=3).notes == ["Of the outcomes without a decision, 100% went wrong."]
    early = known.with_columns(pl.col("went_bad").dt.offset_by("-4mo"))
    assert "dated before the month of their decision" in review(folder, early, window=3).notes[0]
    young = review(folder, known.tail(600), window=3, as_of=date(2020, 9, 1))
    assert "no mature case has one" in verdict.summary(young)[1]


@pytest.mark.parametrize(
    ("kind", "served", "retrained", "is_mended"),
    [
        ("level", {"level": 1.5}, {"level": 5}, False),
        ("ranking", {"slope": 0.4}, {"slope": -1}, False),
        ("ranking", {"slope": -1}, {"slope": -1}, True),
    ],
)
def test_an_alarm_stays_unless_the_live_version_has_mended_it(book, tmp_path, kind, served, retrained, is_mended):
    shutil.copytree(book[0] / "models", tmp_path / "models")
    cases = serve_months(tmp_path, [loans(1500, month, **served) for month in (1, 2)])
    train(tmp_path, loans(4000, 9, **retrained))
    (finding,) = [each for each in review(tmp_path, cases, window=0).findings if each.kind == kind]
    assert finding.needs_action != is_mended


@pytest.mark.parametrize("weight", [None, "claims"])
def test_a_severity_is_read_as_it_was_trained(tmp_path, weight):
    def with_costs(rows, seed):
        table = policies(rows, seed, level=3)
        means = np.random.default_rng(seed).gamma(20, 50 * np.exp(0.3 * table["power"].to_numpy())).round()
        return table.with_columns(cost=pl.Series(means) * (table["claims"] > 0))

    common = {"id": "policy", "recipe": "rating", "models": tmp_path / "models", "quiet": True}
    past = with_costs(3000, 0)
    tabserve.train(past.drop("cost"), "claims", name="frequency", **common)
    claims = past.filter(pl.col("claims") > 0).select("policy", "power", "cost", *[weight] * bool(weight))
    tabserve.train(claims, "cost", name="severity", family="gamma", weight=weight, **common)
    text = '[models]\ncount = "frequency"\nsize = "severity"\n[outputs]\npremium = "count * size"\n'
    published(Store(tmp_path / "models"), text, "quote")
    table = with_costs(2000, 1)
    with backdated(tmp_path / "models", tmp_path / "log") as send:
        send("quote", "2020-01-10", table.select("policy", "power"))
    outcomes = table if weight else table.with_columns(pl.col("cost") * pl.col("claims"))
    found = review(tmp_path, outcomes, "quote", window=0)
    assert found.scores[1].results.overall.ratio.value == pytest.approx(1, abs=0.05)
