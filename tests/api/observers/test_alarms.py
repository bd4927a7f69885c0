"""What raises the drift status and what gets a warning, on a table whose truth is known."""

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

import tabserve
from tabserve.api import Settings, create_app
from tests.helpers import bundle_files, copy_examples, eventually


def applicants(rows, seed):
    generator = np.random.default_rng(seed)
    debt, postcode = generator.normal(size=rows), generator.integers(300, size=rows)
    arrears = np.where(generator.random(rows) < 0.6, np.nan, generator.integers(1, 60, rows))
    logit = -3 + 1.2 * debt + 0.9 * np.sin(postcode * 1.7) - 0.5 * np.isnan(arrears)
    columns = {
        "issued": (np.datetime64("2020-01-01") + generator.integers(900, size=rows)).astype(str),
        "debt": debt.round(3),
        "shoe": generator.normal(size=rows).round(3),
        "arrears": arrears,
        "postcode": [f"P{code}" for code in postcode],
        "bad": (generator.logistic(logit) > 0).astype(int),
    }
    return pl.DataFrame(columns, nan_to_null=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Trained on every bad loan, and a tenth of the good ones."""
    folder = tmp_path_factory.mktemp("models")
    table = applicants(40_000, 0).filter((pl.col("bad") == 1) | (pl.int_range(pl.len()) % 10 == 0))
    table = table.with_columns(sampling=10 - 9 * pl.col("bad"))
    tabserve.train(table, "bad", name="risk", recipe="rating", weight="sampling", models=folder, quiet=True)
    return folder


def drift_after(folder, rows):
    client = TestClient(create_app(Settings(models=folder, access_log=False)))
    assert client.post("/predict/risk/batch", json=rows.drop("bad").to_dicts()).status_code == 200
    reading = client.get("/models/risk/drift").json()
    shifted = {entry["field"]: entry for entry in reading["fields"] if entry["status"] == "drift"}
    return reading, shifted, client.get("/metrics").text


def test_with_sampled_goods_the_population_is_stable_and_one_with_twice_the_risk_is_not(folder):
    population = applicants(8000, 1)
    reading, shifted, _ = drift_after(folder, population)
    assert (reading["status"], shifted) == ("stable", {})
    assert reading["prediction"]["psi"] < 0.02
    riskier = population.with_columns(pl.col("debt") + 0.7)
    assert drift_after(folder, riskier)[0]["prediction"]["status"] == "drift"


def test_a_shift_is_listed_but_raises_the_status_only_if_the_model_leans_on_the_field(folder):
    rows = applicants(1000, 2)
    reading, shifted, metrics = drift_after(folder, rows.with_columns(pl.col("shoe") + 1.5))
    assert (reading["status"], reading["since"], list(shifted)) == ("stable", None, ["shoe"])
    assert shifted["shoe"]["since"] and not shifted["shoe"]["alarm"]
    assert 'tabserve_drift_alarm{field="shoe",model="risk",version="1"} 0.0' in metrics

    reading, shifted, _ = drift_after(folder, rows.with_columns(pl.col("debt") + 0.6))
    assert (reading["status"], reading["since"]) == ("drift", shifted["debt"]["since"])
    assert shifted["debt"]["alarm"]


def test_new_levels_of_a_field_with_many_have_a_bin(folder):
    renamed = pl.when(pl.col("postcode").str.slice(1).cast(int) >= 150).then(pl.col("postcode") + "N")
    _, shifted, _ = drift_after(folder, applicants(1000, 3).with_columns(renamed.otherwise("postcode")))
    bins = {each["label"]: each for each in shifted["postcode"]["bins"]}
    assert bins["(unseen)"]["live"] == pytest.approx(0.5, abs=0.05)


def test_a_learned_gap_and_a_date_that_is_not_read_get_no_warning(folder):
    model = tabserve.load("risk", models=folder)
    row = model.example | {"arrears": None}
    assert model.predict(row | {"issued": "2024-01-01"})["warnings"] == []
    assert [each["code"] for each in model.predict(row | {"issued": "2042-01-01"})["warnings"]] == ["far_ahead"]


def test_a_retired_versions_counters_are_freed(tmp_path):
    name, shared = "auto-insurance", tmp_path / "counts"
    store = copy_examples(tmp_path / "models", name)
    shared.mkdir()
    with TestClient(create_app(Settings(models=store.root, metrics_folder=shared, access_log=False))) as client:
        sizes = []
        for _ in range(4):
            version = store.add_version(name, bundle_files(name))
            store.promote(name, version)
            eventually(lambda: client.post(f"/predict/{name}", json={"claims": 9}).json()["version"] == version)  # noqa: B023
            eventually(lambda: len(list(shared.glob("traffic-*"))) == 1)
            sizes.append(sum(file.stat().st_size for file in shared.iterdir()))
    assert len(set(sizes)) == 1
