"""The page's own commands, on made-up tables whose truth is known."""

import json
import re
import shlex
import subprocess

import numpy as np
import polars as pl
import pytest

import tabserve
from tests.helpers import ROOT, program, run, serving

PAGE = (ROOT / "docs" / "insurers-and-lenders.md").read_text("utf-8")
COMMANDS = [shlex.split(block.replace("\\\n", " ")) for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)]
pytestmark = pytest.mark.slow


def ask(command, folder):
    with serving(cwd=folder) as server:
        words = [word.replace("localhost:8000", server.url) for word in command[1:]]
        return json.loads(subprocess.check_output([program("curl"), "-sS", "--noproxy", "*", *words]))


def test_from_policies_to_a_quote(tmp_path):
    generator, count = np.random.default_rng(0), 5000
    age, region = generator.integers(18, 80, count), generator.choice(["north", "south", "city"], count)
    exposure = generator.uniform(0.05, 1, count).round(2)
    claims = generator.poisson(0.2 * np.exp(0.8 * (age < 30) + 0.6 * (region == "city")) * exposure)
    columns = {"age": age, "region": region, "power": generator.integers(4, 12, count), "exposure": exposure}
    policies = pl.DataFrame(columns | {"claims": claims, "cost": generator.gamma(2 * claims, 500).round(2)})
    policies.write_csv(tmp_path / "policies.csv")

    assert "tweedie, in proportion to 'exposure'" in run(*COMMANDS[0][1:], cwd=tmp_path).stdout
    quote = ask(COMMANDS[1], tmp_path)
    assert quote["rate"] == pytest.approx(200 * np.exp(1.4), rel=0.35)
    assert (quote["prediction"], quote["warnings"]) == (quote["rate"] / 2, [])
    assert quote["interval"]["lower"] == 0 < quote["prediction"] < quote["interval"]["upper"]

    model = tabserve.load("premium", models=tmp_path / "models")
    assert model.predict(policies)["prediction"].sum() == pytest.approx(policies["cost"].sum(), rel=0.001)
    yearly = model.predict(policies.drop("exposure"))
    assert yearly["prediction"].equals(yearly["rate"])
    for part in ("Lift by decile", "Actual against expected by", "Gini", "Exposure"):
        assert part in model.report.decode()


def test_from_loans_to_a_decline(tmp_path):
    generator, count = np.random.default_rng(0), 3000
    income, debt_ratio = generator.lognormal(10.8, 0.5, count).round(), generator.beta(3, 7, count).round(2)
    home = generator.choice(["own", "rent"], count, p=[0.6, 0.4])
    logit = -2.3 - np.log(income / 50_000) + 3 * (debt_ratio - 0.3) + 0.5 * (home == "rent")
    loans = {
        "issued": (np.datetime64("2022-01-01") + generator.integers(1400, size=count)).astype(str),
        "income": income,
        "debt_ratio": debt_ratio,
        "home": home,
        "sex": generator.choice(["f", "m"], count),
        "defaulted": np.where(generator.logistic(logit) > 0, "yes", "no"),
    }
    pl.DataFrame(loans).write_csv(tmp_path / "loans.csv")

    output = run(*COMMANDS[2][1:], cwd=tmp_path).stdout
    assert "later periods by 'issued'" in output and "best F1" in output
    decline = ask(COMMANDS[3], tmp_path)
    assert (decline["prediction"], decline["warnings"]) == ("yes", [])
    assert f"threshold = {decline['threshold']}" in (tmp_path / "models" / "credit" / "model.toml").read_text()
    assert decline["threshold"] < 0.3
    messages = {reason["field"]: reason["message"] for reason in decline["adverse_reasons"]}
    assert {"income", "debt_ratio"} <= set(messages)
    assert messages["debt_ratio"] in " ".join(PAGE.split())

    run(*COMMANDS[4][1:], cwd=tmp_path)
    decisions = pl.read_csv(tmp_path / "decisions.csv")
    assert decisions["reason_1"].is_not_null().equals(decisions["prediction"] == "yes")
    report = tabserve.load("credit", models=tmp_path / "models").report.decode()
    assert "Score by period" in report and "Sex: f" in report
