import html
import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import tabserve
from benchmarks.simulated.fairness import PROXY, is_flagged_by_chance, loans_with_a_proxy
from tabserve.fields.field import Field
from tabserve.store.folder import Store
from tabserve_training.evaluation.disparities import approval_gaps, approval_ratios
from tabserve_training.evaluation.proxies import Gap
from tests.helpers import run


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fairness")
    loans_with_a_proxy(5000, seed=0).write_csv(folder / "loans.csv")
    options = ["--target", "defaulted", "--recipe", "rating", "--threshold", 0.15]
    return folder, run("train", "loans.csv", *options, cwd=folder).stdout


def test_training_first_asks_to_check_the_gap_and_what_a_letter_can_say(trained):
    _, gap, letters = trained[1].split("To check:\n")[1].splitlines()[:3]
    assert re.match(r"- race: the approval rate of 'black' is 0.[67]\d of that of 'white' \(95% limits 0.\d\d to", gap)
    assert "letter: 'income', 'debt_ratio', 'arrears', 'district'. If one" in letters and "Draft wordings: 4" in letters


def test_the_report_is_in_a_validators_order_and_names_the_proxy_first(trained):
    report = tabserve.load("loans", models=trained[0] / "models").report.decode()
    sections = re.findall(r'<h2 id="(\w+)"', report)
    expected = ["limits", "data", "plan", "model", "accuracy", "audit", "reasons", "reproduce"]
    assert [section for section in sections if section in expected] == expected
    proxies = report[report.index("What stands in for") :]
    assert re.search(r"AUC of 0.[89]\d", proxies) and re.search(r"<tr><th>(\w+)</th>", proxies)[1] == PROXY
    assert "actual over expected is" in report and ">draft<" in report and "--data TABLE --recipe rating" in report
    assert ">accuracy<" not in report and 'loans.csv"' not in report[report.index('id="reproduce"') :]


def test_the_search_finds_the_model_without_the_proxy_and_changes_nothing(trained):
    folder = trained[0]
    before = {path: path.read_bytes() for path in (folder / "models").rglob("*") if path.is_file()}
    printed = run("compare", "loans", "--fairness", "--report", "search.html", cwd=folder).stdout
    assert re.search(r"is 0.[67]\d of that of 'white'. Without district it is 0.9\d", printed)
    assert "1. tabserve train loans --ignore district --recipe rating" in printed
    assert "Accuracy against the approval ratio" in (folder / "search.html").read_text()
    assert before == {path: path.read_bytes() for path in (folder / "models").rglob("*") if path.is_file()}


@pytest.mark.slow
def test_the_report_reproduces_its_model(trained, tmp_path):
    model = tabserve.load("loans", models=trained[0] / "models")
    section = model.report.decode().split('id="reproduce"')[1]
    command, spec = map(html.unescape, re.findall(r"<pre[^>]*><code>(.*?)</code>", section, re.DOTALL))
    (tmp_path / "models/loans").mkdir(parents=True)
    (tmp_path / "models/loans/model.toml").write_text(spec)
    run(*[trained[0] / "loans.csv" if word == "TABLE" else word for word in command.split()[1:]], cwd=tmp_path)
    table = loans_with_a_proxy(200, seed=0)
    assert tabserve.load("loans", models=tmp_path / "models").predict(table).equals(model.predict(table))


@pytest.mark.slow
def test_the_search_takes_the_field_that_is_asked_for_and_drops_a_formula(tmp_path):
    generator = np.random.default_rng(0)
    is_black, is_female, is_renting = generator.random((3, 2500)) < 0.4
    value = generator.lognormal(11, 0.4, 2500).round()
    ltv, debt = generator.normal(0.6 + 0.1 * is_female, 0.1), generator.normal(2.0 * is_black)
    is_bad = generator.random(2500) < 1 / (1 + np.exp(7 - 8 * ltv - 0.7 * debt - is_renting))
    columns = {"black": is_black, "female": is_female, "renting": is_renting, "debt": debt, "value": value}
    pl.DataFrame(columns | {"loan": (value * ltv).round(), "bad": is_bad}).write_csv(tmp_path / "m.csv")
    run("train", "m.csv", "--target", "bad", "--recipe", "rating", "--derive", "ltv=loan/value", cwd=tmp_path)
    printed = run("compare", "m", "--fairness", "--gap", "female", cwd=tmp_path).stdout
    assert "What stands in for Female" in printed and "1. tabserve train m --ignore ltv --recipe rating" in printed
    refusal = run("compare", "m", "--fairness", "--gap", "debt", cwd=tmp_path, status=1).stderr
    assert "--gap takes one of 'black', 'female'" in refusal
    printed = run("train", "m", "--ignore", "ltv", "--recipe", "rating", cwd=tmp_path).stdout
    assert "'ltv'" not in re.search("in a letter: .*", printed)[0]


def test_a_gap_that_is_left_of_larger_ones_has_no_shares(monkeypatch):
    monkeypatch.setattr(Gap, "separation", lambda *_: 0.5)

    def last_column(parts):
        gap = Gap(Field(name="sex", column="sex", type="flag"), "m", "f", (), sum(parts.values()), parts)
        return [row[-1].text for row in gap.table(SimpleNamespace(family=None)).rows]

    assert last_column({"value": 15.0, "cover": -5.0}) == ["150%", "-50%"]
    assert last_column({"value": 15.0, "cover": -14.75}) == ["+15.00", "-14.75"]


def test_a_date_that_is_given_no_effect_has_none_and_is_in_no_letter(tmp_path):
    generator = np.random.default_rng(0)
    days, accounts = np.sort(generator.integers(0, 2000, 4000)), generator.normal(size=4000)
    history = (5000 + 1000 * (0.9 * accounts + 0.44 * generator.normal(size=4000))).astype(int)
    is_bad = generator.random(4000) < 1 / (1 + np.exp(1 + 1.3 * accounts - (history - 5000) / 5000))
    issued = np.datetime64("2018-01-01") + days
    table = pl.DataFrame({"issued": issued, "first_credit": issued - history, "accounts": accounts, "bad": is_bad})
    model = tabserve.train(table, "bad", name="m", recipe="rating", models=tmp_path, quiet=True)
    plan = Store(tmp_path).load("m").manifest.plan
    assert ("first_credit", "no effect") in [(choice.subject, choice.value) for choice in plan]
    assert model.predict(table.with_columns(accounts=0.0))["points"].n_unique() == 1
    assert "First credit is" not in model.report.decode()


def test_evaluate_audits_a_column_that_training_never_saw(trained):
    folder = trained[0]
    later = loans_with_a_proxy(3000, seed=1).with_columns(coin=pl.int_range(pl.len()) % 2)
    later.rename({"race": "Survey answer"}).write_csv(folder / "later.csv")
    arguments = ["evaluate", "loans", "later.csv", "--json", "--audit", "coin", "--audit"]
    (gap,) = json.loads(run(*arguments, "survey_answer", cwd=folder).stdout)["versions"][0]["disparities"]
    assert gap.startswith("Survey answer: the approval rate of 'black'")
    assert "no column 'coim' to audit" in run(*arguments, "coim", cwd=folder, status=1).stderr


def test_another_threshold_has_its_own_findings_and_rewording_keeps_them(trained, tmp_path):
    shutil.copytree(trained[0], tmp_path, dirs_exist_ok=True)

    def findings():
        report = tabserve.load("loans", models=tmp_path / "models").report.decode()
        (shown,) = re.findall(r'<div id="gaps">(.*?)</div>', report, re.DOTALL)
        return report.count("The audit</a> finds a gap"), re.findall(r"is (0.\d\d) of that of", shown)

    _, (as_trained,) = findings()
    said = run("threshold", "loans", 0.1, "--promote", cwd=tmp_path).stdout
    flags, (stricter,) = findings()
    assert flags == 1 and stricter < as_trained and f"is {stricter} of that of" in said
    spec = tmp_path / "models/loans/model.toml"
    spec.write_text(spec.read_text().replace("[fields.income]", '[fields.income]\ntitle = "Pay"'))
    run("revise", "loans", "--promote", cwd=tmp_path)
    assert findings() == (1, [stricter])
    assert "of that of" not in run("threshold", "loans", 0.6, "--promote", cwd=tmp_path).stdout
    assert findings() == (0, [])


def test_an_approval_is_kept_in_the_history(trained):
    run("promote", "loans", 1, "--note", "Approved by the model committee", cwd=trained[0])
    assert [event.note for event in Store(trained[0] / "models").history("loans")] == [
        None,
        "Approved by the model committee",
    ]
    assert "Approved by the model committee" in run("history", "loans", cwd=trained[0]).stdout


def test_a_ratio_has_katzs_limits_and_a_lucky_handful_is_no_yardstick():
    approved = np.concatenate([np.arange(1000) < 800, np.arange(500) < 304, np.ones(10, bool)])
    cohorts = {"a": np.arange(1000), "b": np.arange(1000, 1500), "c": np.arange(1500, 1510)}
    ratio = approval_ratios(approved, np.ones(1510), cohorts)["b"]
    margin = 1.96 * np.sqrt(1 / 304 - 1 / 500 + 1 / 800 - 1 / 1000)
    assert (ratio.value, *ratio.limits()) == pytest.approx(0.76 * np.exp([0, -margin, margin]), abs=1e-3)
    assert len(approval_gaps(approved, np.ones(1510), {"group": cohorts})) == 1


@pytest.mark.parametrize("of_prices", [False, True])
def test_few_audits_flag_a_gap_that_is_not_there(of_prices):
    assert np.mean([is_flagged_by_chance(1000, seed, of_prices=of_prices) for seed in range(300)]) < 0.07


def test_a_group_that_is_priced_off_its_cost_is_named(tmp_path, capsys):
    generator = np.random.default_rng(0)
    is_male, power = generator.random((2, 6000)) < 0.5
    claims = generator.poisson(0.2 * (1 + power) * (1 + 0.5 * is_male))
    table = pl.DataFrame({"sex": np.where(is_male, "m", "f"), "power": power, "claims": claims})
    tabserve.train(table, "claims", name="m", recipe="rating", models=tmp_path)
    printed = capsys.readouterr().out
    assert re.search(r"Priced off their cost.*: sex '[fm]' \(\d.\d\d\), sex '[fm]' \(\d.\d\d\)", printed)
    report = html.unescape(tabserve.load("m", models=tmp_path).report.decode())
    assert "sex: 'f' is priced above its cost" in report and "sex: 'm' is priced below" in report
    assert not any(word in report for word in ("R²", "RMSE", "Interval coverage"))


@pytest.mark.parametrize("target", ["defaulted", "churned"])
def test_a_credit_decision_does_not_rest_on_the_date_and_any_other_says_so(tmp_path, target):
    generator = np.random.default_rng(0)
    days, assets = np.sort(generator.integers(0, 2000, 6000)), generator.lognormal(10, 0.5, 6000).round()
    is_bad = generator.random(6000) < 1 / (1 + np.exp(3 - days / 600 + np.log(assets) - 10))
    table = pl.DataFrame({"opened": np.datetime64("2018-01-01") + days, "assets": assets, target: is_bad})
    model = tabserve.train(table, target, name="m", recipe="rating", threshold=0.35, models=tmp_path, quiet=True)
    early, late = (
        model.predict({"opened": day, "assets": 30_000}, explain=True) for day in ("2018-02-01", "2023-06-01")
    )
    if target == "defaulted":
        assert early["probabilities"] == late["probabilities"]
        poor = model.predict({"opened": "2023-06-01", "assets": 2000}, explain=True)
        assert [reason["message"] for reason in poor["adverse_reasons"]] == ["Assets are too low."]
    else:
        assert [reason["field"] for reason in late["adverse_reasons"]] == ["opened"]


def test_letters_that_mostly_cite_the_lenders_own_grade_are_pointed_out(tmp_path, capsys):
    generator = np.random.default_rng(0)
    grade = generator.integers(0, 5, 3000)
    table = pl.DataFrame(
        {"grade": np.array([*"ABCDE"])[grade], "defaulted": generator.random(3000) < 0.05 + 0.12 * grade}
    )
    tabserve.train(table, "defaulted", name="m", recipe="rating", models=tmp_path)
    assert "100% of the letters cite 'grade'" in capsys.readouterr().out
