"""The field that names a case: no answer reads it, and the log keeps it."""

import json

import numpy as np
import polars as pl
import pytest

import tabserve
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions
from tabserve_training.project.opening import open_file
from tabserve_training.spec.overrides import Overrides
from tests.helpers import run, serving
from tests.policy.frozen import published


@pytest.fixture
def table(tmp_path):
    generator = np.random.default_rng(0)
    size = generator.random(400).round(3)
    columns = {"Quote Ref": generator.permutation(400) * 7, "batch": generator.integers(50, size=400), "size": size}
    pl.DataFrame(columns | {"cost": 5 * size + generator.normal(size=400)}).write_csv(tmp_path / "quotes.csv")
    return tmp_path / "quotes.csv"


def roles(table, **overrides):
    project = open_file(Store(table.parent / "models"), "cost", table, ReadOptions(), Overrides("cost", **overrides))
    return {field.name: field.role for field in project.dataset.fields}


def test_a_spec_has_one_id_which_a_later_option_moves(table):
    assert roles(table, id="quote ref") == {"quote_ref": "id", "batch": "input", "size": "input"}
    assert roles(table) == {"quote_ref": "id", "batch": "input", "size": "input"}
    assert roles(table, id="batch") == {"quote_ref": "ignored", "batch": "id", "size": "input"}


@pytest.mark.parametrize("overrides", [{"id": "cost"}, {"id": "batch", "weight": "batch"}])
def test_an_id_has_no_other_use(table, overrides):
    with pytest.raises(tabserve.TabserveError, match="is the id"):
        roles(table, **overrides)


@pytest.mark.slow
def test_a_model_and_a_policy_over_it_log_the_id_as_it_was_sent(table, tmp_path):
    store = Store(tmp_path / "models")
    options = ["--target", "cost", "--name", "cost", "--recipe", "rating", "--models", store.root]
    assert "'Quote Ref' is the id" in run("train", table, "--id", "Quote Ref", *options).stdout
    published(store, '[models]\ncost = "cost"\n[outputs]\nprice = "2 * cost"\n')
    with serving("--models", store.root, "--decision-log", tmp_path / "log") as server:
        for name in ("cost", "lending"):
            assert "quote_ref" in {field.name for field in store.load_predictor(name, 1).fields if field.role == "id"}
            row = {"batch": 3, "size": 0.5}
            assert server.predict(name, row | {"quote_ref": "007"}) == server.predict(name, row | {"Quote Ref": 12})
    lines = next((tmp_path / "log").iterdir()).read_text().splitlines()
    assert [json.loads(line)["inputs"]["quote_ref"] for line in lines] == ["007", "12"] * 2
