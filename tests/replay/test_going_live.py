"""The commands of docs/serving/after-going-live.md."""

import json
import shlex
import subprocess

import numpy as np
import polars as pl
import pytest

from tests.helpers import eventually, program, run, serving
from tests.manual import blocks, run_shown

PAGE = "after-going-live.md"
WALK = "From a challenger to the live version"

pytestmark = pytest.mark.slow


def made_up_loans(count):
    generator = np.random.default_rng(0)
    income = generator.uniform(20_000, 90_000, count).round()
    debt_ratio = generator.uniform(0, 0.8, count).round(3)
    risk = 1 / (1 + np.exp(1 + income / 30_000 - 6 * debt_ratio))
    columns = {
        "loan_id": [f"{number:05}" for number in range(count)],
        "income": income,
        "debt_ratio": debt_ratio,
        "sex": generator.choice(["f", "m"], count),
        "defaulted": generator.binomial(1, risk),
    }
    return pl.DataFrame(columns)


def test_a_lender_goes_from_a_challenger_to_a_finished_canary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    earlier, later = made_up_loans(800).iter_slices(400)
    earlier.write_csv("loans.csv")
    later.write_csv("2011.csv")
    later.head(50).select("loan_id", "defaulted").write_csv("outcomes.csv")
    applications = later.drop("defaulted").to_dicts()
    run("train", "loans.csv", "--target", "defaulted", "--id", "loan_id", "--protect", "sex", "--recipe", "linear")

    def shown(block):
        return [run_shown(command, tmp_path) for command in block.splitlines()]

    def curl(command):
        _, *arguments = shlex.split(command.replace("localhost:8000", server.url))
        return json.loads(subprocess.check_output([program("curl"), "-sf", "--noproxy", "*", *arguments]))

    def wait_until(version, canary):
        def state():
            [entry] = server.get("/models").json()["models"]
            return entry["version"], entry["canary"]

        eventually(lambda: state() == (version, canary))

    compare, start, quote, drift, monitor, end, finish = blocks(PAGE, WALK, "sh")
    with serving("--decision-log", "decisions") as server:
        server.predict("loans", applications, explain=True)
        server.predict("loans", applications[0] | {"income": 77_777}, monitor=False)
        _, compared, changed = shown(compare)
        assert "Version 2 less version 1" in compared
        assert "on 400 logged decisions" in changed and "Trials are left out: 1" in changed

        assert "answers 10% of the traffic" in shown(start)[0]
        wait_until(1, {"version": 2, "share": 10})
        assert "canary at 10%" in run("models").stdout
        assert curl(quote)["version"] == curl(quote)["version"]
        assert curl(drift)["version"] == 2
        server.predict("loans", applications[:50], version=2)
        assert "Canary: version 2 had" in shown(monitor)[0]
        assert "has ended" in shown(end)[0]
        wait_until(1, None)
        shown(finish)
        wait_until(2, None)

    assert "452 decisions and 1 trial, with no difference" in shown(blocks(PAGE, "Replay", "sh")[0])[0]
    exec(blocks(PAGE, "Evaluate", "python")[0], {})
    assert 77_777 not in pl.read_parquet("joined.parquet")["income"].to_list()
    assert json.loads(shown(blocks(PAGE, "Evaluate", "sh")[1])[0])["rows"] == 50
    assert "canary at 50%" in shown(blocks(PAGE, "History", "sh")[0])[0]
