"""Which version answers."""

import gzip
import json
import shutil

import pytest
from fastapi.testclient import TestClient

from tabserve.api import Settings, create_app
from tabserve.common.errors import TabserveError
from tabserve.store.publishing import publish
from tests.api.load import traffic
from tests.api.wire import CLAIMS, ROW
from tests.helpers import bundle_files, copy_examples, eventually, run, serving
from tests.policy.frozen import LENDING, copy_frozen, published, write_policy
from tests.policy.frozen import ROW as CASE

NAME = "auto-insurance"


@pytest.fixture
def store(tmp_path):
    store = copy_examples(tmp_path / "models", NAME)
    store.add_version(NAME, bundle_files(NAME))
    return store


def replica(store):
    return TestClient(create_app(Settings(models=store.root, access_log=False)))


def versions_by_key(client):
    return [
        client.post(CLAIMS, content=ROW, headers={"X-Routing-Key": str(key)}).json()["version"] for key in range(40)
    ]


def test_a_key_keeps_its_version_on_every_replica_and_route(store):
    store.start_canary(NAME, 2, 30)
    client = replica(store)
    versions = versions_by_key(client)
    assert set(versions) == {1, 2} and versions == versions_by_key(replica(store))

    tensor = {"name": "claims", "datatype": "INT64", "shape": [1], "data": [13]}
    for version in (1, 2):
        client.headers["X-Routing-Key"] = str(versions.index(version))
        assert client.post(CLAIMS + "/batch", json=[{"claims": 13}] * 9).json()["version"] == version
        assert client.post(CLAIMS + "/file", content="claims\n13\n").headers["X-Model-Version"] == str(version)
        assert client.post(f"/v2/models/{NAME}/infer", json={"inputs": [tensor]}).json()["model_version"] == str(
            version
        )
        assert [client.post(f"{CLAIMS}?version={n}", content=ROW).json()["version"] for n in (1, 2)] == [1, 2]


def test_the_list_metrics_and_drift_tell_the_two_versions_apart(store):
    store.start_canary(NAME, 2, 30)
    client = replica(store)
    on_canary = versions_by_key(client).count(2)
    [entry] = client.get("/models").json()["models"]
    assert (entry["version"], entry["canary"]) == (1, {"version": 2, "share": 30})
    rows = [client.get(f"/models/{NAME}/drift{query}").json()["rows"] for query in ("", "?version=2")]
    assert rows == [40 - on_canary, on_canary]
    metrics = client.get("/metrics").text
    assert f'tabserve_canary_share{{model="{NAME}",version="2"}} 0.3' in metrics
    assert f'tabserve_predictions_total{{model="{NAME}",version="2"}} {on_canary}' in metrics


def test_a_policy_can_be_a_canary_unless_it_asks_for_more(tmp_path):
    store = copy_frozen(tmp_path)
    published(store, LENDING)
    for changed in (LENDING.replace("size > 30", "size > 10"), LENDING.replace("optional = true", "")):
        write_policy(store, changed)
        publish(store, "lending")
    with pytest.raises(TabserveError, match="'arrears'"):
        store.start_canary("lending", 3, 50)

    store.start_canary("lending", 2, 50)
    client = replica(store)
    answers = [client.post("/predict/lending", json=CASE, headers={"X-Routing-Key": str(key)}) for key in range(20)]
    too_large = {(answer.json()["version"], "too large" in answer.text) for answer in answers}
    assert too_large == {(1, False), (2, True)}


def test_when_a_canary_is_gone_the_live_version_answers_all_and_the_list_says_why(store):
    store.start_canary(NAME, 2, 100)
    client = replica(store)
    assert client.post(CLAIMS, content=ROW).json()["version"] == 2
    shutil.rmtree(store.version_folder(NAME, 2))
    eventually(lambda: "no version 2" in client.get("/models").text)
    assert client.post(CLAIMS, content=ROW).json()["version"] == 1
    assert replica(store).get("/health/ready").status_code == 503


def test_under_load_nothing_fails_or_is_lost_through_rotation_and_a_canary(store, tmp_path):
    log, archive = tmp_path / "log", tmp_path / "log" / "archive"
    request_ids = []

    def wait_for(version=None):
        start = len(versions)
        eventually(lambda: len(versions) > start + 30 and (version is None or version in versions[start:]))

    arguments = ["--models", store.root, "--workers", 2, "--decision-log", log, "--no-access-log"]
    with serving(*arguments) as server, traffic(server.url, request_ids=request_ids) as versions:
        wait_for()
        store.start_canary(NAME, 2, 10)
        log.rename(tmp_path / "moved")
        wait_for(2)
        for file in list(log.iterdir()):
            file.unlink()
        wait_for()  # for the answers that were on their way
        since_deletion = len(request_ids)

        store.start_canary(NAME, 2, 100)
        archive.mkdir()
        for file in list(log.glob("*.jsonl")):
            file.rename(archive / f"{file.name}.1")
        eventually(lambda: set(versions[-30:]) == {2})
        for file in list(archive.iterdir()):
            file.with_name(f"{file.name}.gz").write_bytes(gzip.compress(file.read_bytes()))
            file.unlink()
        store.rollback(NAME)
        eventually(lambda: set(versions[-30:]) == {1})

    texts = [file.read_bytes() for file in log.glob("*.jsonl")]
    texts += [gzip.decompress(file.read_bytes()) for file in archive.iterdir()]
    logged = [json.loads(line)["request_id"] for text in texts for line in text.splitlines()]
    assert set(request_ids[since_deletion:]) <= set(logged)
    assert f"{len(logged):,} decisions, with no difference" in run("replay", log, "--models", store.root).stdout
