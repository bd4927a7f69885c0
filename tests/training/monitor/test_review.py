import gzip
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import tabserve
from tabserve.families import metrics
from tabserve.store.folder import Store
from tabserve_training.assessment.jackknife import Estimate
from tabserve_training.monitor import review as reviewing
from tabserve_training.monitor import verdict
from tabserve_training.monitor.page import render_page
from tabserve_training.monitor.question import Question
from tests.helpers import ROOT, SCRIPT, run
from tests.policy.frozen import published
from tests.training.monitor.years import backdated, loans, monitored, policies, review, serve_months


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    models = tmp_path_factory.mktemp("trained")
    common = {"recipe": "rating", "models": models, "quiet": True}
    tabserve.train(loans(20_000, 0), "status", name="credit", id="Loan ID", threshold=0.25, **common)
    tabserve.train(policies(20_000, 0), "claims", name="frequency", id="policy", **common)
    return models


@pytest.fixture
def folder(tmp_path, trained):
    shutil.copytree(trained, tmp_path / "models")
    return tmp_path


@pytest.mark.parametrize("part_bytes", [2**30, 2**18])
def test_the_figures_are_those_of_the_cases(folder, monkeypatch, part_bytes):
    monkeypatch.setattr(reviewing, "_PART_BYTES", part_bytes)
    cases = serve_months(folder, [loans(3000, month) for month in (1, 2)])
    taken = cases.filter("approved")
    found = review(folder, taken.select("Loan ID", "status"), window=0)
    assert not found.findings and found.counts.mature_without_outcome == len(cases) - len(taken)
    (score,) = found.scores
    for month, own in zip(found.months, cases.partition_by("month"), strict=True):
        assert (month.cases, month.approved) == (3000, pytest.approx(own["approved"].mean()))
        own, figures = own.filter("approved"), score.results.months[month.month]
        is_bad, risks = (own["status"] == "bad").to_numpy(), own["risk"].to_numpy()
        assert figures.ratio.value == pytest.approx(is_bad.sum() / risks.sum())
        assert figures.gini.value == pytest.approx(2 * roc_auc_score(is_bad, risks) - 1)
        fit = LogisticRegression(C=1e9, tol=1e-9).fit(np.log(risks / (1 - risks))[:, None], is_bad)
        assert figures.slope.value == pytest.approx(fit.coef_.item(), abs=1e-3)


def test_young_cases_are_shown_apart_and_never_counted_as_good(folder):
    cases = serve_months(folder, [loans(1500, month) for month in range(1, 9)])
    delays = pl.Series(np.random.default_rng(0).integers(10, 180, len(cases)))
    went_bad = pl.when(pl.col("status") == "bad").then(pl.date(2020, "month", 10) + pl.duration(days=delays))
    known = cases.select("Loan ID", went_bad=pl.when(went_bad <= date(2020, 8, 31)).then(went_bad))
    known = known.with_columns(
        status=pl.when(pl.col("went_bad").is_null()).then(pl.lit("good")).otherwise(pl.lit("bad"))
    )
    found = review(folder, known, window=6)
    results = found.scores[0].results
    assert not found.findings and found.maturity.as_of == date(2020, 8, 31)
    assert ([month.month for month in results.months], [month.month for month in results.young]) == (
        [1, 2],
        [3, 4, 5, 6, 7, 8],
    )
    first = known.head(1500)["went_bad"]
    curve = [(first <= date(2020, 1 + age, 10)).sum() / 1500 for age in range(1, 8)]
    assert results.vintages[date(2020, 1, 1)] == pytest.approx(curve)
    assert len(results.vintages[date(2020, 7, 1)]) == 1

    assert review(folder, known).scores[0].results.overall is None
    too_short = review(folder, known, window=1)
    assert "--window is long enough" in too_short.alarms[0].message and "came after the window" in too_short.notes[0]


def test_a_wrong_level_needs_action_until_the_live_version_is_recalibrated(folder):
    cases = serve_months(folder, [loans(2000, month, level=1.5 if month > 2 else 1) for month in range(1, 5)])
    cases.write_csv(folder / "outcomes.csv")
    options = ["--outcomes", "outcomes.csv", "--window", 0]
    (alarm,) = monitored(folder, "credit", *options, status=3)["findings"]
    assert alarm["kind"] == "level" and "above expected in 2020-03 to 2020-04" in alarm["message"]

    cases.filter(pl.col("month") > 2).write_csv(folder / "recent.csv")
    run("recalibrate", "credit", "recent.csv", "--promote", cwd=folder)
    (note,) = monitored(folder, "credit", *options)["findings"]
    assert not note["needs_action"]


def test_a_weaker_ranking_needs_action(folder):
    cases = serve_months(folder, [loans(2000, month, level=1.2, slope=0.4) for month in (1, 2)])
    assert "ranking" in [alarm.kind for alarm in review(folder, cases, window=0).alarms]


def test_a_shift_of_the_score_is_laid_at_the_field_that_moved(folder):
    serve_months(folder, [loans(2000, 1), loans(2000, 2, debt_shift=0.7)])
    found = review(folder)
    (alarm,), (calm, shifted) = found.alarms, found.scores[0].moves
    assert alarm.kind == "stability" and "points from training: debt -" in alarm.message
    assert abs(calm.total) < 1.5
    assert shifted.fields["debt"] == pytest.approx(-0.7 * 0.8 * 20 / np.log(2), rel=0.15)
    model = tabserve.load("credit", models=folder / "models")
    before, now = (
        model.predict(table)["points"].mean() for table in (loans(20_000, 0), loans(2000, 2, debt_shift=0.7))
    )
    assert shifted.total == pytest.approx(now - before, abs=1e-6)


def test_a_case_counts_once_a_trial_never_and_unmatched_outcomes_are_counted(folder):
    table = loans(600, 1).with_columns(pl.col("Loan ID").replace({"1-0": 'a"b\\', "1-1": "żółć", "1-2": "17\r"}))
    requests = table.drop("status")
    with backdated(folder / "models", folder / "log") as send:
        send("credit", "2020-01-31", requests.head(100).with_columns(debt=3.0))
        send("credit", "2020-02-01", requests)
        send("credit", "2020-02-02", requests.head(50), monitor=False)
        send("credit", "2020-02-02", requests.head(7).drop("Loan ID"))
        send("frequency", "2020-02-02", policies(5, 1).drop("claims"))
    table = table.with_columns(pl.col("Loan ID").replace({"17\r": " 17.0"}))
    found = review(folder, pl.concat([table, table.head(3), loans(9, 2)]), window=0)
    counts = found.counts
    assert (counts.cases, counts.repeated_quotes, counts.trials, counts.without_id) == (607, 100, 50, 7)
    assert (counts.unmatched_outcomes, found.scores[0].results.overall.cases) == (9, 600)
    assert [month.month.month for month in found.months] == [2]


def test_a_log_that_was_rewritten_compressed_or_damaged_gives_the_same_figures(folder):
    cases = serve_months(folder, [loans(300, month) for month in (1, 2)])
    before = review(folder, cases, window=0)
    first, second = sorted((folder / "log").iterdir())
    lines = [json.dumps(json.loads(line), sort_keys=True) for line in first.read_text().splitlines()]
    first.write_bytes("\r\n".join([*lines, "", "[1]", '{"model": "credit"}']).encode() + b'\n\xff\n{"time":"20')
    second.with_suffix(".jsonl.gz").write_bytes(gzip.compress(second.read_bytes()))
    second.unlink()
    after = review(folder, cases, window=0)
    assert (after.counts.damaged_lines, [month.cases for month in after.months]) == (3, [300, 300])
    assert after.scores[0].results.overall.expected == pytest.approx(before.scores[0].results.overall.expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda cases: cases.filter(status="bad"), "is not counted as good"),
        (lambda cases: cases.with_columns(pl.col("Loan ID") + "x"), "No id in 'outcomes.csv'"),
        (lambda cases: cases.drop("status"), "no column 'status'"),
        (lambda cases: cases.drop("Loan ID"), "--on names the column"),
        (lambda cases: cases.with_columns(pl.col("status").replace("bad", "charged off")), "not 'charged off'"),
    ],
)
def test_outcomes_that_would_mislead_are_refused(folder, change, message):
    cases = serve_months(folder, [loans(400, 1)])
    with pytest.raises(tabserve.TabserveError, match=message):
        review(folder, change(cases), window=0)


def test_a_canarys_arms_are_compared_on_the_days_that_they_shared(folder):
    store = Store(folder / "models")
    blind = loans(3000, 0).with_columns(pl.col("debt").shuffle(0))
    tabserve.train(blind, "status", name="credit", recipe="rating", models=store.root, quiet=True)
    store.start_canary("credit", 2, 50, force=True)
    tables = [loans(1500, number) for number in range(1, 6)]
    with backdated(store.root, folder / "log") as send:
        for table, day, version in zip(tables, (1, 5, 5, 6, 6), (1, 1, 2, 2, 1), strict=True):
            send("credit", date(2020, 1, day), table.drop("status"), version=version)
    found = review(folder, pl.concat(tables), window=0)
    assert found.arms.cases == (3000, 3000) and found.arms.ranking.difference.upper < 0
    assert "canary" in [alarm.kind for alarm in found.alarms] and "It ranks worse" in verdict.describe_arms(found.arms)
    narrowly = replace(found.arms.ranking, difference=Estimate.around(0.05, 0.02))
    assert "It seems to rank better" in verdict.describe_arms(replace(found.arms, contrasts=[narrowly]))

    early = review(folder, pl.concat([table.head(100) for table in tables]), window=0).arms
    bad_rate = next(each for each in early.contrasts if each.figure == "bad_rate")
    error = bad_rate.difference.error * np.sqrt(400 / (400 + bad_rate.more_cases))
    assert max(abs(bad_rate.difference.value), bad_rate.control.value / 50) / error == pytest.approx(2.8, abs=0.01)


def test_a_policys_price_and_its_models_are_judged_by_the_exposure_that_was_earned(folder):
    text = f"""
    otherwise = "accept"
    models.freq = "frequency"
    outputs.premium = "100 + 1000 * freq"
    rules = [{{ when = "power > 1.5", decision = "decline", reason = "{SCRIPT}" }}]
    """
    published(Store(folder / "models"), text, "quote")
    table = policies(4000, 1)
    with backdated(folder / "models", folder / "log") as send:
        answers = send("quote", "2020-01-10", table.select("policy", "power"))["predictions"]
    rates = np.array([answer["models"]["freq"]["value"] for answer in answers])
    found = review(folder, table.drop("power"), "quote", as_of=date(2021, 2, 1))
    (month,), overall = found.months, found.scores[0].results.overall
    is_accepted = (table["power"] <= 1.5).to_numpy()
    assert (month.approved, month.price) == pytest.approx((is_accepted.mean(), 100 + 1000 * rates[is_accepted].mean()))
    exposure = table["exposure"].to_numpy()
    assert (overall.actual, overall.expected) == pytest.approx((table["claims"].sum(), rates @ exposure))
    assert overall.gini.value == pytest.approx(metrics.gini(table["claims"].to_numpy() / exposure, rates, exposure))
    assert not found.findings and "mean premium" in verdict.summary(found)[0]
    assert "Outcomes of freq" in render_page(found)


@pytest.mark.parametrize(
    ("release", "name"), [(2, "band"), (2, "price"), (2, "defaulted"), (3, "offer"), (3, "tariff")]
)
def test_the_logs_of_earlier_releases_are_read(release, name):
    stored = ROOT / f"tests/store/format_{release}"
    lines = [json.loads(line) for file in (stored / "decisions").iterdir() for line in file.read_text().splitlines()]
    found = reviewing.review(Store(stored / "models"), name, Question(stored / "decisions"))
    assert found.counts.cases == sum(line["model"] == name and not line.get("trial") for line in lines)
    assert sum(each.cases for each in found.scores[0].stabilities) > 0
    assert "no alarm" in render_page(found)


def test_it_needs_no_training_library(folder):
    serve_months(folder, [loans(300, 1)]).write_csv(folder / "outcomes.csv")
    blocked = "import sys; sys.modules.update(dict.fromkeys(['scipy', 'sklearn', 'matplotlib', 'pandas', 'catboost']))"
    command = [sys.executable, "-c", f"{blocked}; from tabserve.cli import main; main()", "monitor", "credit"]
    options = ["--log", "log", "--outcomes", "outcomes.csv", "--window", "0"]
    result = subprocess.run([*command, *options], cwd=folder, capture_output=True, text=True)
    assert result.stdout.startswith("credit: no action needed."), result.stderr
