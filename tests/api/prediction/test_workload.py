import select
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import polars as pl
import pytest

from tests.api.wire import CLAIMS, connect, half_sent, head, status, total
from tests.helpers import MODELS, eventually, serving

HOUSING = pl.read_csv(MODELS / "california-housing" / "data.csv.gz").drop("MedHouseVal")


def test_past_the_queue_limit_large_requests_get_503_and_small_ones_are_served():
    large = b" " * 900_000 + b'{"claims": 13}'
    with serving("--examples", "--max-queue-mb", 1) as server:

        def refusal():
            """Of two uploads that overlap either may be the one refused, so each try has a new pair."""
            with half_sent(server, large):
                assert server.predict("auto-insurance", {"claims": 13})["version"] == 1
                response = server.post(CLAIMS, content=large)
                assert server.predict("auto-insurance", {"claims": 13})["version"] == 1
            return response.status_code == 503 and response

        assert eventually(refusal).headers["Retry-After"] == "1"
        eventually(lambda: server.post(CLAIMS, content=large).status_code == 200)


@pytest.fixture(scope="module")
def examples():
    with serving("--examples", "--max-explain-rows", 20_000) as server:
        yield server


@pytest.mark.parametrize(("rows", "query"), [(170_000, ""), (20_000, "?explain=true")])
def test_other_requests_keep_being_answered_during_the_heaviest_work(examples, rows, query):
    body = HOUSING.sample(rows, with_replacement=True, seed=0).write_json().encode()
    assert query or 27e6 < len(body) < 32 * 2**20
    with ThreadPoolExecutor(1) as pool:
        heavy = pool.submit(examples.post, f"/predict/california-housing/batch{query}", content=body)
        answered = 0
        while not heavy.done() and answered < 100:
            assert examples.get("/health/ready").status_code == 200
            assert examples.predict("auto-insurance", {"claims": 13}, explain=True)["reasons"]
            answered += 1
    assert answered >= 10
    assert heavy.result().content.count(b'"interval"') == rows


def test_a_client_who_has_left_loses_its_place_and_its_work():
    path = "/predict/california-housing/batch?explain=true"
    # A client who has left is found out after a second, so the work must last far longer.
    body = HOUSING.sample(150_000, with_replacement=True, seed=0).write_json().encode()
    limits = ["--max-queue-jobs", 2, "--max-queue-mb", 200, "--max-explain-rows", 150_000, "--max-answer-mb", 1000]
    with serving("--examples", *limits) as server:
        with ExitStack() as stack:
            clients = [stack.enter_context(connect(server, head(len(body), path=path) + body)) for _ in range(3)]
            [refused], _, _ = select.select(clients, [], [], 30)
            assert status(refused) == 503
        eventually(lambda: total(server, "tabserve_errors_total", status="499") == 2)
        assert server.post(path, content=HOUSING.head(2).write_json()).status_code == 200
        assert total(server, "tabserve_predictions_total") == 2
