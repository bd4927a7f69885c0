import json
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.helpers import MODELS, eventually, run, serving

CLAIMS = "/predict/auto-insurance"
HOUSING = pl.read_csv(MODELS / "california-housing" / "data.csv.gz").drop("MedHouseVal")


def total(server, name, **labels):
    families = text_string_to_metric_families(httpx.get(f"{server.url}/metrics", trust_env=False).text)
    return sum(
        s.value for family in families for s in family.samples if s.name == name and labels.items() <= s.labels.items()
    )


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


def test_logs_are_json_with_request_ids_and_no_values(server):
    given = server.post(CLAIMS + "?note=secret", json={"claims": "secret"}, headers={"X-Request-ID": "trace-1"})
    made = server.post("/predict/secret", json={"secret": 1}, headers={"X-Request-ID": 'not "safe"'})
    assert given.headers["X-Request-ID"] == "trace-1"
    eventually(lambda: any(line.get("request_id") == made.headers["X-Request-ID"] for line in server.log()))
    assert [line["status"] for line in server.log() if line.get("request_id") == "trace-1"] == [422]
    assert "secret" not in json.dumps(server.log()) + server.get("/metrics").text


def test_keys_guard_everything_but_the_probes():
    with serving("--examples", env={"TABSERVE_API_KEYS": "first, second"}) as server:
        for path in (
            "/",
            "/docs",
            "/openapi.json",
            "/metrics",
            "/models/auto-mpg/report",
            "/v2",
            "/assets/console/main.js",
        ):
            refused = server.get(path)
            assert (refused.status_code, refused.headers["WWW-Authenticate"][:5]) == (401, "Basic")
            assert server.get(path, auth=("anyone", "second")).status_code == 200
        for header, status in (
            ("Bearer first", 200),
            ("Bearer firs", 401),
            ("Bearer", 401),
            ("Basic !", 401),
            ("first", 401),
        ):
            assert server.post(CLAIMS, json={"claims": 1}, headers={"Authorization": header}).status_code == status
        for path in ("/health/live", "/health/ready", "/v2/health/live", "/v2/health/ready"):
            assert server.get(path).status_code == 200


def test_an_empty_key_setting_does_not_start_an_open_server():
    assert "holds no key" in run("serve", env=os.environ | {"TABSERVE_API_KEYS": ""}, status=1, timeout=60).stderr


def test_a_root_path_works_whether_or_not_the_proxy_strips_it():
    with serving("--examples", "--root-path", "/ml/") as server:
        for prefix in ("", "/ml"):
            assert server.post(prefix + CLAIMS, json={"claims": 1}).status_code == 200
            assert server.get(f"{prefix}/openapi.json").json()["servers"] == [{"url": "/ml"}]
            assert server.get(f"{prefix}/assets/swagger/swagger-ui.css").status_code == 200
        assert server.get("/ml").headers["Location"] == "/ml/"


def half_sent(server, body):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    head = f"POST {CLAIMS} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    connection.sendall(head.encode())
    assert b"100 Continue" in connection.recv(100)
    connection.sendall(body[:-1])
    return connection


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_the_request_in_flight_and_refuses_new_ones(workers):
    def refuses():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", server.port)) != 0

    with serving("--examples", "--workers", workers) as server, half_sent(server, b'{"claims": 13}') as connection:
        server.process.terminate()
        eventually(refuses)
        with pytest.raises(subprocess.TimeoutExpired):
            server.process.wait(1.5)
        connection.sendall(b"}")
        assert connection.recv(1000).startswith(b"HTTP/1.1 200")
        assert server.process.wait(20) == 0


def test_past_the_queue_limit_large_requests_get_503_and_small_ones_are_served():
    large = b" " * 900_000 + b'{"claims": 13}'
    with serving("--examples", "--max-queue-mb", 1) as server:
        with half_sent(server, large):
            refusal = eventually(
                lambda: (response := server.post(CLAIMS, content=large)).status_code == 503 and response
            )
            assert refusal.headers["Retry-After"] == "1"
            assert server.predict("auto-insurance", {"claims": 13})["version"] == 1
        eventually(lambda: server.post(CLAIMS, content=large).status_code == 200)


@pytest.mark.parametrize(("rows", "query"), [(170_000, ""), (400, "?explain=true")])
def test_other_requests_keep_being_answered_during_the_heaviest_work(server, rows, query):
    body = HOUSING.sample(rows, with_replacement=True, seed=0).write_json().encode()
    assert query or 27e6 < len(body) < 32 * 2**20
    with ThreadPoolExecutor(1) as pool:
        heavy = pool.submit(server.post, f"/predict/california-housing/batch{query}", content=body)
        answered = 0
        while not heavy.done() and answered < 100:
            assert server.get("/health/ready").status_code == 200
            assert server.predict("auto-insurance", {"claims": 13}, explain=True)["reasons"]
            answered += 1
    assert answered >= 10
    assert heavy.result().content.count(b'"interval"') == rows


def test_a_port_in_use_gets_a_clear_error(server):
    assert "in use" in run("serve", "--examples", "--port", server.port, status=1).stderr
