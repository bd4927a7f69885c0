import numpy as np
import pandas as pd
import pytest

import tabserve
from tests.manual import blocks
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
