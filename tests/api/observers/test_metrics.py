from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.wire import CLAIMS, samples, total
from tests.helpers import eventually, serving


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_every_scrape_shows_the_whole_service(workers):
    with serving("--examples", "--workers", workers) as server, ThreadPoolExecutor(6) as pool:
        eventually(lambda: sum(line["event"] == "model loaded" for line in server.log()) == 5 * workers)

        def post(claims):
            return server.post(CLAIMS, json={"claims": claims}, headers={"Connection": "close"}).status_code

        assert sorted(pool.map(post, [13] * 200 + [200] * 10 + [-1] * 5)) == [200] * 210 + [422] * 5
        eventually(lambda: total(server, "tabserve_request_duration_seconds_count", model="auto-insurance") == 215)
        for _ in range(3):
            assert total(server, "tabserve_requests_total", model="auto-insurance", status="200") == 210
            assert total(server, "tabserve_errors_total", status="422") == 5
            assert total(server, "tabserve_warnings_total", field="claims", code="out_of_range") == 10
            assert total(server, "tabserve_bin_rows_total", field="claims") == 210
            assert total(server, "tabserve_model_version") == 5
            assert server.get("/models/auto-insurance/drift", headers={"Connection": "close"}).json()["rows"] == 210


def test_error_counters_are_there_before_the_first_error(examples):
    for code in ("408", "413", "500", "503"):
        labels = {"route": "/v2/models/{model}/infer", "model": "auto-mpg", "status": code}
        assert samples(examples, "tabserve_errors_total", **labels) == [0]
    assert samples(examples, "tabserve_errors_total", route="/models/{model}/drift", status="500") == [0]
