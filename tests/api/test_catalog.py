import shutil

import pytest
from fastapi.testclient import TestClient

from tabserve.api import Settings, create_app
from tests.api.load import traffic
from tests.helpers import APPLICANT, MODELS, bundle_files, copy_examples, eventually, run, serving

NAME = "auto-insurance"


@pytest.fixture
def store(tmp_path):
    return copy_examples(tmp_path, NAME)


def refusals(server):
    return [line for line in server.log() if line["event"] == "model refused"]


def test_no_request_fails_through_promotion_rollback_and_bad_versions(store):
    with serving("--models", store.root, "--no-access-log") as server, traffic(server.url) as versions:
        store.add_version(NAME, bundle_files(NAME))
        assert server.predict(NAME, {"claims": 1}, version=2)["version"] == 2
        assert 2 not in versions
        run("promote", NAME, 2, "--models", store.root)
        eventually(lambda: versions[-1] == 2)
        assert server.predict(NAME, {"claims": 1}, version=1)["version"] == 1
        run("rollback", NAME, "--models", store.root)
        eventually(lambda: versions[-1] == 1)

        # A copy onto the volume that is still under way when `current` changes.
        weights = shutil.copytree(store.version_folder(NAME, 1), store.version_folder(NAME, 3)) / "weights.safetensors"
        whole = weights.read_bytes()
        weights.write_bytes(whole[:100])
        (store.folder(NAME) / "current").write_text("3\n")
        assert "weights.safetensors" in eventually(lambda: refusals(server))[-1]["reason"]
        assert server.post(f"/predict/{NAME}?version=3", json={"claims": 1}).status_code == 503
        assert versions[-1] == 1
        weights.write_bytes(whole)
        eventually(lambda: versions[-1] == 3)


def test_models_appear_and_disappear_and_openapi_follows(store):
    with serving("--models", store.root) as server:
        assert "/predict/loan-approval" not in server.get("/openapi.json").json()["paths"]
        shutil.copytree(MODELS / "loan-approval", store.root / "loan-approval")
        eventually(lambda: "/predict/loan-approval" in server.get("/openapi.json").json()["paths"])
        assert server.predict("loan-approval", APPLICANT)["prediction"] == "approved"
        shutil.rmtree(store.root / "loan-approval")
        eventually(lambda: server.post("/predict/loan-approval", json=APPLICANT).status_code == 404)


def test_a_bundle_damaged_at_start_answers_503_while_the_others_serve(store):
    copy_examples(store.root, "loan-approval")
    (store.version_folder("loan-approval", 1) / "manifest.json").write_text('{"format": 99}')
    with serving("--models", store.root) as server:
        response = server.post("/predict/loan-approval", json=APPLICANT)
        assert (response.status_code, "format 99" in response.text) == (503, True)
        assert [line["model"] for line in eventually(lambda: refusals(server))] == ["loan-approval"]
        assert [entry["status"] for entry in server.get("/models").json()["models"]] == ["ready", "unavailable"]
        assert server.predict(NAME, {"claims": 13})["version"] == 1
        assert [server.get(path).status_code for path in ("/health/ready", "/v2/health/ready")] == [503, 503]
        unready = server.get("/v2/models/loan-approval/ready")
        assert (unready.status_code, unready.json()["ready"]) == (503, False)
        assert server.get(f"/v2/models/{NAME}/ready").json() == {"name": NAME, "ready": True}


def test_a_server_becomes_ready_once_all_its_models_load_and_then_stays_ready(store, tmp_path_factory):
    def start_worker():
        return TestClient(create_app(Settings(models=store.root, metrics_folder=shared)))

    shared = tmp_path_factory.mktemp("metrics")
    copy_examples(store.root, "loan-approval")
    current = store.folder("loan-approval") / "current"
    current.write_text("7")
    worker = start_worker()
    assert worker.get("/health/ready").status_code == 503
    current.write_text("1")
    eventually(lambda: worker.get("/health/ready").status_code == 200)

    shutil.rmtree(store.version_folder("loan-approval", 1))
    eventually(lambda: worker.get("/v2/health/ready").status_code == 503)  # the protocol asks after all the models
    assert [each.get("/health/ready").status_code for each in (worker, start_worker())] == [200, 200]


def test_with_no_model_the_server_is_alive_but_not_ready(tmp_path):
    with serving("--models", tmp_path) as server:
        assert (server.get("/health/live").status_code, server.get("/health/ready").status_code) == (200, 503)


def test_what_is_withdrawn_stops_answering_as_on_a_new_replica(store):
    def answers(query=""):
        return server.post(f"/predict/{NAME}{query}", json={"claims": 1}).status_code

    for _ in range(2):
        store.add_version(NAME, bundle_files(NAME))
    with serving("--models", store.root) as server:
        assert (answers(), answers("?version=2")) == (200, 200)
        shutil.rmtree(store.version_folder(NAME, 2))
        assert answers("?version=2") == 404

        shutil.rmtree(store.version_folder(NAME, 1))
        eventually(lambda: answers() == 503)
        assert answers("?version=1") == 404

        for withdraw in ((store.folder(NAME) / "current").unlink, lambda: shutil.rmtree(store.root)):
            store.promote(NAME, 3)
            eventually(lambda: answers() == 200)
            assert server.get(f"/models/{NAME}").json()["history"][-1]["version"] == 3
            withdraw()
            eventually(lambda: answers() == 404)
            assert server.get("/health/ready").status_code == 503
