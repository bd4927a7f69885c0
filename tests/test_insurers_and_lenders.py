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
