"""The commands of docs/serving/policies.md, on made-up tables."""

import json
import shlex
import subprocess

import numpy as np
import polars as pl
import pytest

from tests.helpers import program, serving
from tests.manual import blocks, run_shown

pytestmark = pytest.mark.slow


class Section:
    def __init__(self, heading, folder):
        self.heading, self.folder = heading, folder
        lines = "".join(blocks("policies.md", heading, "sh")).replace("\\\n", "").splitlines()
        self._commands = iter(lines)

    def write_policy(self, name):
        (text,) = blocks("policies.md", self.heading, "toml")
        assert len(text.splitlines()) < 30
        path = self.folder / "models" / name / "policy.toml"
        path.parent.mkdir()
        path.write_text(text)
        return path

    def run(self):
        command = next(self._commands)
        return run_shown(command + " --recipe linear" * command.startswith("tabserve train"), self.folder)

    def ask(self, server):
        _, *words = shlex.split(next(self._commands).replace("localhost:8000", server.url))
        return json.loads(subprocess.check_output([program("curl"), "-sS", "--noproxy", "*", *words]))


def test_from_two_models_to_a_premium(tmp_path):
    generator, count = np.random.default_rng(0), 4000
    age, region = generator.integers(18, 80, count), generator.choice(["north", "south", "city"], count)
    power, exposure = generator.integers(4, 12, count), generator.uniform(0.05, 1, count).round(2)
    claims = generator.poisson(0.2 * np.exp(0.03 * (50 - age) + 0.6 * (region == "city")) * exposure)
    risks = pl.DataFrame({"age": age, "region": region, "power": power})
    risks.with_columns(exposure=exposure, claims=claims).write_csv(tmp_path / "policies.csv")
    claimed = np.repeat(np.arange(count), claims)
    amounts = generator.gamma(3, 100 * np.exp(0.15 * power[claimed])).round(2)
    risks[claimed].with_columns(amount=amounts).write_csv(tmp_path / "claims.csv")

    page = Section("From two models to a premium", tmp_path)
    page.run(), page.run()
    page.write_policy("premium")
    assert "Version 1 is live" in page.run()
    with serving(cwd=tmp_path) as server:
        quote = page.ask(server)
        safest = {"age": 79, "region": "north", "power": 4, "claim_free_years": 9, "exposure": 0.5}
        assert server.predict("premium", safest)["outputs"]["gross_premium"] == 125
    risk_premium = quote["models"]["frequency"]["value"] * quote["models"]["severity"]["value"]
    assert risk_premium == pytest.approx(0.2 * np.exp(1.41) * 300 * np.exp(1.05), rel=0.3)
    assert quote["outputs"]["gross_premium"] == round((0.9 * risk_premium + 40) / 0.85, 2)


def test_from_a_score_to_a_letter_and_a_change(tmp_path):
    generator, count = np.random.default_rng(0), 3000
    income, debt_ratio = generator.lognormal(10.8, 0.5, count).round(), generator.beta(3, 6, count).round(2)
    home = generator.choice(["own", "rent"], count)
    logit = -2.5 - np.log(income / 50_000) + 4 * (debt_ratio - 0.3) + 0.5 * (home == "rent")
    loans = {"income": income, "amount": generator.lognormal(9, 0.5, count).round(), "debt_ratio": debt_ratio}
    loans |= {
        "home": home,
        "sex": generator.choice(["f", "m"], count),
        "defaulted": 1 * (generator.logistic(logit) > 0),
    }
    pl.DataFrame(loans).write_csv(tmp_path / "loans.csv")

    page = Section("From a score to a letter", tmp_path)
    page.run()
    path = page.write_policy("lending")
    page.run()
    assert "Bad rate" in page.run()
    with serving("--decision-log", "decisions", cwd=tmp_path) as server:
        letter = page.ask(server)
    assert (letter["decision"], letter["rules"]) == ("decline", [1, 2, 3])
    assert letter["adverse_reasons"][0]["code"] == "K1"
    assert {"income", "debt_ratio"} <= {reason["field"] for reason in letter["adverse_reasons"][1:]}
    page.run()
    decisions = pl.read_csv(tmp_path / "decisions.csv", infer_schema_length=None)
    assert decisions["decision"].n_unique() == 3
    assert decisions["reason_1"].is_not_null().equals(decisions["decision"] == "decline")

    path.write_text(path.read_text().replace("> 0.6", "> 0.7").replace(">= 0.3", ">= 0.99"))
    page = Section("Changing a policy", tmp_path)
    assert '+ when = "debt_ratio > 0.7"' in page.run()
    assert "decline to refer: 1" in page.run()
    change = json.loads((tmp_path / "changes.jsonl").read_text())
    assert (change["inputs"]["income"], change["changes"]) == (21000, {"decision": {"was": "decline", "now": "refer"}})
    assert "Version 2 of lending is live" in page.run()
