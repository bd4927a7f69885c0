import json
import os
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

import httpx
import polars as pl
import pytest
from fastapi.testclient import TestClient

import tabserve
from tabserve.api import Settings, create_app
from tabserve.api.observers.decisions import DecisionLog
from tests.api.wire import CLAIMS, ROW
from tests.helpers import MODELS, SCRIPT, eventually, run, serving, to_csv

ORDER = {"面积": 50, "Plan": "gold", "Code": 501, "가입일": "2023-05-06", "Member": 1, "City": "nowhere", SCRIPT: "0.1"}
POLICIES = """
table = { path = "data.csv" }
target = { column = "claims", task = "regression", family = "poisson", exposure = "months" }
fields = { risk = { type = "number" }, months = { type = "number" } }
recipes.tiny = { extends = "network", hidden = [8], members = 2, steps = 150 }
"""


def decisions(folder):
    return [json.loads(line) for path in sorted(folder.iterdir()) for line in path.read_bytes().splitlines()]


@pytest.fixture(scope="module")
def logged(models, tmp_path_factory):
    """A log with one order from every route, and the answers to those that came as JSON."""
    folder = tmp_path_factory.mktemp("log") / "decisions"
    tensors = [
        {"name": name, "datatype": "BYTES", "shape": [1], "data": [cell]}
        for name, cell in (ORDER | {"Order ID": "T-1"}).items()
    ]
    table = to_csv([ORDER | {"Order ID": name, "Age": age} for name, age in (("bad", "old"), ("007", ""))], ";")
    with serving("--models", models, "--decision-log", folder) as server:
        answers = [
            server.predict("shop", ORDER | {"Order ID": 2**70, "Sex": "f", "Age": 30.0}),
            server.predict("shop", ORDER | {"Order ID": "A-1", "Member": False}, explain=True),
        ]
        server.predict("shop", [ORDER | {"Order ID": {"part": 1}}, ORDER | {"面积": 60.5}])
        assert server.post("/v2/models/shop/infer", json={"id": 'order "1"', "inputs": tensors}).status_code == 200
        scored = server.post("/predict/shop/batch", content=table, headers={"X-Request-ID": "file 1"})
        assert scored.headers["X-Rows-Failed"] == "1"
        server.predict("shop", ORDER, monitor=False)
        server.predict("shop", [ORDER], monitor=False)
        server.predict("shop", [])
        assert server.post("/predict/shop/batch", json=[ORDER, {}]).status_code == 422
    return folder, answers


def test_each_answered_row_is_a_line_with_its_id_and_the_answer_as_sent(logged):
    folder, answers = logged
    lines = decisions(folder)
    ids = [line["inputs"]["order_id"] for line in lines]
    assert ids == [str(2**70), "A-1", '{"part": 1}', None, "T-1", "007", None, None]
    assert [line["trial"] for line in lines] == [False] * 6 + [True] * 2
    assert list(lines[0]) == ["time", "request_id", "model", "version", "trial", "inputs", "answer"]
    assert [line["answer"] for line in lines[:2]] == answers
    assert (lines[4]["inference_id"], lines[5]["request_id"]) == ('order "1"', "file 1")


def test_the_inputs_of_every_route_get_the_same_answer_again(logged, models):
    model = tabserve.load("shop", models=models)
    for line in decisions(logged[0]):
        assert model.predict(line["inputs"], explain="reasons" in line["answer"]) == line["answer"]


def test_each_input_keeps_one_type_so_that_a_frame_reads_the_log(logged):
    lines = decisions(logged[0])
    for name in lines[0]["inputs"]:
        assert len({type(line["inputs"][name]) for line in lines} - {type(None)}) <= 1
    frame = pl.read_ndjson(logged[0] / "*.jsonl")
    assert frame["answer"].struct["prediction"].to_list() == [line["answer"]["prediction"] for line in lines]


@pytest.mark.slow
def test_an_exposure_is_logged_as_it_was_counted(tmp_path):
    project, log = tmp_path / "models" / "policies", tmp_path / "log"
    project.mkdir(parents=True)
    policies = [{"risk": n % 7, "months": 3 + n % 10, "claims": (n % 7) * (3 + n % 10) // 9} for n in range(400)]
    (project / "data.csv").write_text(to_csv(policies))
    (project / "model.toml").write_text(POLICIES)
    run("train", "policies", "--recipe", "tiny", "--models", project.parent)

    rows = [{"risk": 2, "months": months} for months in (6, None)]
    matrix = {"name": "rows", "datatype": "FP64", "shape": [2, 2], "data": [list(row.values()) for row in rows]}
    with serving("--models", project.parent, "--decision-log", log) as server:
        assert [tensor["name"] for tensor in server.get("/v2/models/policies").json()["inputs"]] == ["risk", "months"]
        server.predict("policies", rows)
        server.post("/predict/policies/batch", content=to_csv(rows))
        server.post("/v2/models/policies/infer", json={"inputs": [matrix]})
    assert [line["inputs"] for line in decisions(log)] == [rows[0], {"risk": 2, "months": 1}] * 3
    run("replay", log, "--models", project.parent)


def test_only_the_owner_can_read_the_log(logged):
    [file] = logged[0].iterdir()
    assert (logged[0].stat().st_mode & 0o777, file.stat().st_mode & 0o777) == (0o700, 0o600)
    assert file.name.startswith(f"decisions-{decisions(logged[0])[0]['time'][:10]}-")


def test_two_workers_killed_under_load_have_logged_every_answer_that_was_received(tmp_path):
    received = {}

    def send(number):
        with httpx.Client(base_url=server.url, trust_env=False, timeout=30) as client, suppress(httpx.TransportError):
            for claims in range(20_000):
                headers = {"Connection": "close"} if claims % 10 == number else {}
                response = client.post(CLAIMS, json={"claims": claims % 200}, headers=headers)
                received[response.headers["X-Request-ID"]] = response.json()

    arguments = ["--examples", "--workers", 2, "--decision-log", tmp_path]
    with serving(*arguments, start_new_session=True) as server, ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(send, number) for number in range(4)]
        try:
            eventually(lambda: len(received) > 300 and len(list(tmp_path.iterdir())) >= 2, 60)
        finally:
            os.killpg(server.process.pid, signal.SIGKILL)
        for sender in senders:
            sender.result()
    logged = {line["request_id"]: line["answer"] for line in decisions(tmp_path)}
    assert received.items() <= logged.items()
    run("replay", tmp_path, "--models", MODELS)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="a limit on the size of files stands in for a full disk")
def test_a_full_disk_gives_503_and_loses_nothing(tmp_path):
    def limit_files(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with serving("--examples", "--no-access-log", "--decision-log", tmp_path) as server:
        limit_files(6_000_000)
        assert server.post(CLAIMS + "/batch", json=[{"claims": 13}] * 30_000).status_code == 503
        assert list(tmp_path.iterdir()) == []  # the part that did fit was never answered

        limit_files(10_000)
        codes = [server.post(CLAIMS, content=ROW).status_code for _ in range(60)]
        answered = codes.count(200)
        assert 10 < answered < 60 and codes == [200] * answered + [503] * (60 - answered)
        assert len(decisions(tmp_path)) == server.get("/models/auto-insurance/drift").json()["rows"] == answered
        assert [server.get(path).status_code for path in ("/health/ready", "/v2/health/ready")] == [503, 503]
        assert server.post(CLAIMS + "?monitor=false", content=ROW).status_code == 503

        limit_files(resource.RLIM_INFINITY)
        assert server.get("/health/ready").status_code == 200
        server.predict("auto-insurance", {"claims": 13})
        assert len(decisions(tmp_path)) == answered + 1

        for file in tmp_path.iterdir():  # as an operator might, to make room
            file.unlink()
        server.predict("auto-insurance", {"claims": 14})
        assert [line["inputs"] for line in decisions(tmp_path)] == [{"claims": 14}]


def test_no_row_is_lost_however_the_files_are_taken_away(tmp_path):
    log, archive = tmp_path / "log", tmp_path / "archive"
    archive.mkdir()
    client = TestClient(create_app(Settings(examples=True, decision_log=log)))

    def decide(claims):
        assert client.post(CLAIMS, json={"claims": claims}).status_code == 200

    def logged_claims(folder):
        return sorted(line["inputs"]["claims"] for line in decisions(folder))

    for claims in (1, 2):
        decide(claims)
        [file] = log.iterdir()
        file.rename(archive / file.name)
    decide(3)
    [file] = log.iterdir()
    file.rename(archive / f"{file.name}.1")
    file.touch()  # as logrotate's `create` does
    decide(4)
    assert (logged_claims(archive), logged_claims(log)) == ([1, 2, 3], [4])

    shutil.rmtree(log)
    assert client.get("/health/ready").status_code == 200
    shutil.rmtree(log)
    decide(5)
    assert logged_claims(log) == [5]


@pytest.mark.parametrize("deleted_before", [1, 2])
def test_a_batch_whose_file_is_deleted_midway_is_written_again_whole(tmp_path, deleted_before):
    deletions = [deleted_before]

    def blocks():
        for number in range(3):
            if number in deletions:
                deletions.clear()
                next(tmp_path.iterdir()).unlink()
            yield b"%d\n" % number

    DecisionLog(tmp_path).append(date.today(), blocks)
    assert decisions(tmp_path) == [0, 1, 2]


def test_a_folder_that_cannot_be_written_stops_the_start(tmp_path):
    (tmp_path / "file").touch()
    refusal = run("serve", "--examples", "--decision-log", tmp_path / "file" / "log", status=1, timeout=60)
    assert "decision log cannot be written" in refusal.stderr
