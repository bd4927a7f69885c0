"""The page's own commands, on a made-up table whose truth is known."""

import json
import shlex
import subprocess

import numpy as np
import polars as pl
import pytest
import tomlkit

import tabserve
from tests.helpers import program, serving
from tests.manual import blocks, run_shown

PAGE = "lenders.md"


def book(count):
    generator = np.random.default_rng(0)
    income, debt_ratio = generator.lognormal(10.8, 0.5, count).round(), generator.beta(3, 7, count).round(2)
    home, grade = generator.choice(["own", "rent"], count, p=[0.6, 0.4]), generator.integers(5, size=count)
    logit = -3 - np.log(income / 50_000) + 3 * (debt_ratio - 0.3) + 0.7 * (home == "rent") + 0.3 * grade
    defaulted = generator.logistic(logit) > 0
    income[:4] = np.nan
    in_turn = np.where(defaulted, defaulted.cumsum(), (~defaulted).cumsum())
    loans = {
        "issued": (np.datetime64("2022-01-01") + generator.integers(1400, size=count)).astype(str),
        "income": income,
        "debt_ratio": debt_ratio,
        "grade": np.array(list("ABCDE"))[grade],
        "home": home,
        "sex": generator.choice(["f", "m"], count),
        "branch": np.array(["north", "south", "city"])[in_turn % 3],
        "defaulted": np.where(defaulted, "yes", "no"),
    }
    return pl.DataFrame(loans, nan_to_null=True)


def state(folder, keys):
    """Adds the page's keys to the spec."""
    path = folder / "models/credit/model.toml"
    spec, added = tomlkit.parse(path.read_text()), tomlkit.parse(keys).unwrap()
    for name, own in added.pop("fields").items():
        spec["fields"][name].update(own)
    spec.update(added)
    path.write_text(tomlkit.dumps(spec))


@pytest.mark.slow
def test_from_a_table_to_a_decline_and_a_second_version(tmp_path, monkeypatch):
    monkeypatch.setenv("TABSERVE_RECIPE", "linear")
    loans = book(4000)
    loans.head(3000).write_csv(tmp_path / "loans.csv")
    loans.tail(200).drop("defaulted").write_csv(tmp_path / "applications.csv")
    loans.write_csv(tmp_path / "more-loans.csv")

    def follow(heading, position=0):
        return run_shown(blocks(PAGE, heading, "sh")[position], tmp_path)

    output = follow("Train")
    assert [line for line in blocks(PAGE, "Train", "text")[0].splitlines() if line not in output] == []
    follow("Choose the cut-off")

    with serving(cwd=tmp_path) as server:
        words = shlex.split(blocks(PAGE, "Decline with reasons", "sh")[0].replace("localhost:8000", server.url))
        decline = json.loads(subprocess.check_output([program("curl"), "-sS", "--noproxy", "*", *words[1:]]))
    assert (decline["prediction"], decline["threshold"]) == ("yes", 0.2)
    assert {"income", "debt_ratio"} <= {reason["field"] for reason in decline["adverse_reasons"]}

    state(tmp_path, blocks(PAGE, "Decline with reasons", "toml")[0])
    assert "Yearly income" in follow("Decline with reasons", 1)
    follow("Decline with reasons", 2)
    assert "Yearly income is too low." in (tmp_path / "decisions.csv").read_text()
    decisions = pl.read_csv(tmp_path / "decisions.csv")
    assert decisions["reason_1"].is_not_null().equals(decisions["prediction"] == "yes")

    (tmp_path / "models/lending").mkdir()
    (tmp_path / "models/lending/policy.toml").write_text(blocks(PAGE, "Add rules of your own", "toml")[0])
    loans.tail(1000).with_columns(bureau_score=pl.col("income") // 100).write_csv(tmp_path / "past-loans.csv")
    _, swaps = (run_shown(line, tmp_path) for line in blocks(PAGE, "Add rules of your own", "sh")[0].splitlines())
    assert "Swapped in" in swaps and "higher values are safer" in swaps
    policy = tabserve.load("lending", models=tmp_path / "models")
    letter = policy.predict(policy.example | {"debt_ratio": 0.8, "income": 21_000})
    assert (letter["rules"], [reason["code"] for reason in letter["adverse_reasons"]].count("D1")) == ([1, 2], 1)

    output = follow("Retrain")
    assert "Decisions that change" in output
    assert "Segments that move most" in tabserve.load("credit", 4, models=tmp_path / "models").report.decode()
    follow("Retrain", 1)
    live = tabserve.load("credit", models=tmp_path / "models")
    assert (live.version, live.manifest.target.threshold) == (4, 0.2)
    assert "Score by period" in live.report.decode() and "Sex: f" in live.report.decode()

    state(tmp_path, blocks(PAGE, "A scorecard", "toml")[0])
    _, by_points, by_money = (run_shown(line, tmp_path) for line in blocks(PAGE, "A scorecard", "sh")[0].splitlines())
    assert "530 points and up" in by_points and "Their bad rate is" in by_money
    card = tabserve.load("credit", models=tmp_path / "models")
    assert card.manifest.target.threshold == pytest.approx(1200 / 7200, abs=0.01)
    owner, renter = (card.predict(card.example | {"home": home})["points"] for home in ("own", "rent"))
    assert renter - owner == -15
