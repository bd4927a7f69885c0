import json

import numpy as np
import pandas as pd
import pytest

import tabserve
from tabserve.store.folder import Store
from tests.helpers import serving
from tests.manual import blocks, run_shown
from tests.quick import learn_only_linear


@pytest.fixture
def sales(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learn_only_linear(monkeypatch)
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"size": generator.uniform(1, 50, 300), "plan": generator.choice(["basic", "gold"], 300)})
    price = frame["size"] + 30 * (frame["plan"] == "gold") + generator.normal(size=300)
    return frame.assign(sex=generator.choice(["f", "m"], 300), price=price)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"name": None}, tabserve.TabserveError, "pass name="),
        ({"protected": "sex"}, TypeError, "Did you mean 'protect'"),
        ({"task": "ranking"}, tabserve.TabserveError, "'task' is invalid"),
        ({"recipe": {"epoch": 1}}, tabserve.TabserveError, "'epoch' is invalid"),
        ({"ignore": "colour"}, tabserve.TabserveError, "no column 'colour'"),
    ],
)
def test_a_wrong_option_is_named_before_anything_is_written(sales, tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        tabserve.train(sales, "price", **{"name": "sales"} | options)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_documented_training_and_estimator(sales, tmp_path, capsys):
    names = {"sales": sales}
    for heading in ("Train", "scikit-learn"):
        exec(blocks("python.md", heading, "python")[0], names)
    assert names["scored"]["prediction"].to_list() == pytest.approx(sales["price"][:5].to_list(), abs=6)
    assert names["scores"].min() > 0.9
    assert "Protected 'sex'" in capsys.readouterr().out
    assert tabserve.load("sales").version == 1
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.mark.slow
def test_the_documented_life_after_going_live(sales, tmp_path):
    loans = sales.drop(columns="price").assign(defaulted=(sales["price"] > 45).astype(int))
    loans["loan_id"] = [f"{number:05}" for number in range(300)]
    loans[200:].to_csv("2011.csv", index=False)
    loans[200:250][["loan_id", "defaulted"]].to_csv("outcomes.csv", index=False)
    loans[:200].to_csv("loans.csv", index=False)
    tabserve.train("loans.csv", "defaulted", ignore="loan_id", protect="sex")
    second = tabserve.train(loans[:200], name="loans", seed=1)
    assert (second.version, Store(tmp_path / "models").current("loans")) == (2, 1)
    with serving("--decision-log", "decisions", cwd=tmp_path) as server:
        server.predict("loans", loans[200:].drop(columns="defaulted").to_dict("records"), explain=True)
        server.post(
            "/predict/loans/batch", content=loans[200:].to_csv(index=False), headers={"content-type": "text/csv"}
        )

    page = "after-going-live.md"
    verified, changed = (run_shown(command, tmp_path) for command in blocks(page, "Replay", "sh"))
    assert "200 decisions, with no difference" in verified
    assert "Decisions that flip" in changed
    exec(blocks(page, "Evaluate", "python")[0], {})
    compared, joined = (run_shown(command, tmp_path) for command in blocks(page, "Evaluate", "sh"))
    assert "Version 2 less version 1" in compared and "audit: sex" in compared.lower()
    assert json.loads(joined)["rows"] == 50
    assert "promote" in run_shown(blocks(page, "History", "sh")[0], tmp_path)
