from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from tests.api.wire import CLAIMS, samples, total
from tests.helpers import MODELS, eventually, serving

HOUSING = pl.read_csv(MODELS / "california-housing" / "data.csv.gz").drop("MedHouseVal")


@pytest.mark.parametrize("workers", [1, 2])
def test_every_scrape_shows_the_whole_service(workers):
    with serving("--examples", "--workers", workers) as server, ThreadPoolExecutor(6) as pool:
        eventually(lambda: sum(line["event"] == "model loaded" for line in server.log()) == 4 * workers)

        def post(claims):
            return server.post(CLAIMS, json={"claims": claims}, headers={"Connection": "close"}).status_code

        assert sorted(pool.map(post, [13] * 200 + [200] * 10 + [-1] * 5)) == [200] * 210 + [422] * 5
        eventually(lambda: total(server, "tabserve_request_duration_seconds_count", model="auto-insurance") == 215)
        for _ in range(3):
            assert total(server, "tabserve_requests_total", model="auto-insurance", status="200") == 210
            assert total(server, "tabserve_errors_total", status="422") == 5
            assert total(server, "tabserve_warnings_total", field="claims", code="out_of_range") == 10
            assert total(server, "tabserve_bin_rows_total", field="claims") == 210
            assert total(server, "tabserve_model_version") == 4
            assert server.get("/models/auto-insurance/drift", headers={"Connection": "close"}).json()["rows"] == 210


def test_drift_is_quiet_on_like_rows_and_fires_on_a_shifted_field():
    with serving("--examples") as server:

        def drift_after(rows, **query):
            server.predict("california-housing", rows.to_dicts(), **query)
            return server.get("/models/california-housing/drift").json()

        assert drift_after(HOUSING.sample(50, seed=1))["status"] == "too few rows"
        quiet = drift_after(HOUSING.sample(200, seed=2))
        assert {entry["status"] for entry in [quiet, quiet["prediction"], *quiet["fields"]]} == {"stable"}
        shifted = HOUSING.sample(1000, seed=3).with_columns(pl.col("HouseAge") + 20)
        assert drift_after(shifted, monitor=False) == quiet
        fired = drift_after(shifted)
        assert (fired["status"], fired["rows"]) == ("drift", 1250)
        assert [entry["field"] for entry in fired["fields"] if entry["status"] == "drift"] == ["house_age"]


def test_error_counters_are_there_before_the_first_error(server):
    for code in ("408", "413", "500", "503"):
        labels = {"route": "/v2/models/{model}/infer", "model": "tier", "status": code}
        assert samples(server, "tabserve_errors_total", **labels) == [0]
    assert samples(server, "tabserve_errors_total", route="/models/{model}/drift", status="500") == [0]
