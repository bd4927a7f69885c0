import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.store.folder import Store
from tests.helpers import run, serving
from tests.policy.frozen import published

pytestmark = pytest.mark.slow
POLICY = """
otherwise = "approve"
unscorable = "refer"
models = { risk = "credit" }
rules = [
    { when = "ltv > 0.9", decision = "decline", reason = "The loan is too large for the value." },
    { when = "score == -998", decision = "decline", reason = "The file is frozen." },
    { when = "score < 600", decision = "decline", reason = "The score is too low." },
]
"""


def test_derived_fields_special_codes_and_text(tmp_path):
    generator, count = np.random.default_rng(0), 1200
    loan, value = generator.uniform(50, 100, count).round(), generator.uniform(90, 200, count).round()
    score = np.where(
        generator.random(count) < 0.1, generator.choice([-999, -998], count), generator.integers(500, 800, count)
    )
    job = generator.choice(["night cook", "senior nurse", "head cook", "night nurse"], count)
    logit = 4 * (loan / value - 0.7) + np.char.endswith(job, "cook") + (score == -998)
    columns = {
        "loan": loan,
        "value": value,
        "score": score,
        "job": job,
        "defaulted": 1 * (generator.logistic(logit) > 0),
    }
    options = {"derive": ["ltv=loan / value"], "text": ["job"], "recipe": "linear", "quiet": True}
    model = tabserve.train(pl.DataFrame(columns), "defaulted", name="credit", models=tmp_path / "models", **options)
    published(Store(tmp_path / "models"), POLICY)

    row = {"loan": 60, "value": 150, "score": 700, "job": "head cook"}
    changes = [{}, {"job": "senior nurse"}, {"loan": 99, "value": 100}, {"score": -998}, {"score": -999}]
    rows = [row | change for change in changes]
    with serving("--models", tmp_path / "models", "--decision-log", tmp_path / "log") as server:
        answers = server.predict("lending", rows, explain=True)["predictions"]
        for wordless in (row | {"job": None, "loan": None}, row):
            server.predict("lending", wordless)
    assert [answer["decision"] for answer in answers] == ["approve", "approve", "decline", "decline", "refer"]
    assert [answer["rules"] for answer in answers] == [[], [], [1], [2], []]
    risks = [answer["probabilities"]["1"] for answer in model.predict(rows)["predictions"]]
    assert [answer["models"]["risk"]["value"] for answer in answers] == pytest.approx(risks)
    assert "with no difference" in run("replay", tmp_path / "log", "--models", tmp_path / "models").stdout
