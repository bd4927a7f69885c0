from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from fastapi.testclient import TestClient

from tabserve.api import Settings, create_app
from tabserve.api.observers import snapshots
from tabserve.api.observers.counters import Counters
from tabserve.api.observers.drift import Drift
from tabserve.api.observers.traffic import Traffic
from tabserve.store.folder import Store
from tests.helpers import MODELS, copy_examples, to_csv

NAME = "california-housing"
HOUSING = pl.read_csv(MODELS / NAME / "data.csv.gz").drop("MedHouseVal")


@pytest.fixture
def client(tmp_path):
    copy_examples(tmp_path, NAME)
    return TestClient(create_app(Settings(models=tmp_path)))


def drift_after(client, rows, **query):
    assert client.post(f"/predict/{NAME}/batch", json=rows.to_dicts(), params=query).status_code == 200
    return client.get(f"/models/{NAME}/drift").json()


def drifting(reading):
    return [entry["field"] for entry in reading["fields"] if entry["status"] == "drift"]


def test_a_broken_feed_shows_after_a_long_calm_and_clears_when_it_is_mended(client):
    assert drift_after(client, HOUSING.sample(50, seed=1))["status"] == "too few rows"
    calm = drift_after(client, HOUSING.sample(11_950, seed=2))
    assert (calm["status"], calm["since"]) == ("stable", None)
    broken = HOUSING.sample(600, seed=3).with_columns(pl.col("MedInc") / 3)
    assert drift_after(client, broken, monitor=False) == calm

    fired = drift_after(client, broken)
    assert (fired["status"], fired["rows"], fired["window"]["rows"]) == ("drift", 12_600, 600)
    assert drifting(fired) == ["med_inc"]
    assert fired["since"] == fired["window"]["start"] > calm["window"]["start"]
    assert fired["overall"]["status"] == "stable"
    assert 'tabserve_drift_index{field="med_inc"' in client.get("/metrics").text
    assert drift_after(client, HOUSING.sample(400, seed=4))["status"] == "stable"


def test_refused_rows_count_by_every_route_unless_they_are_trials(client):
    good = HOUSING.row(0, named=True)
    bad = good | {"MedInc": "lots"}
    drift_after(client, HOUSING.sample(2000, seed=1))
    client.post(f"/predict/{NAME}?monitor=false", json=bad)
    client.post(f"/predict/{NAME}", json=bad)
    client.post(f"/predict/{NAME}", content="nonsense")
    client.post(f"/predict/{NAME}/batch", json=[good] * 100 + [bad] * 2)
    refused = client.get(f"/models/{NAME}/drift").json()["refused"]
    assert (refused["rows"], refused["fields"], refused["status"]) == (4, {"med_inc": 3}, "stable")

    client.post(f"/predict/{NAME}/batch", content=to_csv([bad] * 500))
    drift = client.get(f"/models/{NAME}/drift").json()
    assert (drift["status"], drift["refused"]["share"], drift["overall"]["refused"]["rows"]) == ("drift", 1, 504)
    assert drift["since"] == drift["refused"]["since"] is not None


@pytest.mark.parametrize(("workers", "request_rows", "seconds_a_request"), [(1, 1, 300), (4, 1, 0.01), (8, 20, 1)])
def test_a_simulated_shift_shows_within_500_rows_and_is_dated(
    tmp_path, monkeypatch, workers, request_rows, seconds_a_request
):
    clock = SimpleNamespace(now=1.7e9, time=lambda: clock.now)
    monkeypatch.setattr(snapshots, "time", clock)
    model = Store(MODELS).load(NAME)
    table = model.check.rows(HOUSING.sample(5000, seed=0).to_dicts())
    predicted = model.score(table).columns["prediction"]
    traffics = [Traffic(model, Counters(tmp_path)) for _ in range(workers)]
    generator = np.random.default_rng(0)

    def feed(rows, income_factor=1):
        for _ in range(rows // request_rows):
            clock.now += seconds_a_request
            chosen = generator.integers(len(table), size=request_rows)
            values = table.values[chosen]
            values[:, 0] *= income_factor
            traffic = traffics[generator.integers(workers)]
            traffic.begin(request_rows)
            traffic.count(np.column_stack([values, predicted[chosen]]))
        return Drift(traffics[0], traffics[0].records()).report()

    assert {feed(1000)["status"] for _ in range(8)} == {"stable"}
    began = clock.now
    assert drifting(feed(500, 0.7)) == ["med_inc"]
    later = feed(2500, 0.7)
    assert later["rows"] == 11_000
    error_seconds = datetime.fromisoformat(later["since"]).astimezone(UTC).timestamp() - began
    assert abs(error_seconds) / seconds_a_request * request_rows < 700
