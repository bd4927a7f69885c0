import shutil
import signal
import subprocess
import sys

import pytest

from tests.api.load import traffic
from tests.helpers import APPLICANT, MODELS, bundle_files, copy_examples, eventually, run, serving

NAME = "auto-insurance"
KILLED_PUBLISHER = """
import os, signal, sys
from pathlib import Path
from tabserve.store.folder import Store

store, writes, sync = Store(Path(sys.argv[1])), iter(range(int(sys.argv[2]), -1, -1)), os.fsync
files = {path.name: path.read_bytes() for path in store.version_folder("auto-insurance", 1).iterdir()}
os.fsync = lambda file: sync(file) if next(writes) else os.kill(os.getpid(), signal.SIGKILL)
store.promote("auto-insurance", store.add_version("auto-insurance", files))
"""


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

        for writes in (0, 1, 2, 5, 6):  # killed in each of the three files, and twice as it promotes
            publisher = subprocess.run([sys.executable, "-c", KILLED_PUBLISHER, store.root, str(writes)])
            assert publisher.returncode == -signal.SIGKILL
        assert store.current(NAME) == 3
        assert [store.load(NAME, version).version for version in store.versions(NAME)] == [1, 2, 3, 4, 5]
        store.promote(NAME, 5)
        eventually(lambda: versions[-1] == 5)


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
        assert [line["model"] for line in refusals(server)] == ["loan-approval"]
        assert [entry["status"] for entry in server.get("/models").json()["models"]] == ["ready", "unavailable"]
        assert server.predict(NAME, {"claims": 13})["version"] == 1
        assert server.get("/health/ready").status_code == 200


def test_with_no_model_the_server_is_alive_but_not_ready(tmp_path):
    with serving("--models", tmp_path) as server:
        assert (server.get("/health/live").status_code, server.get("/health/ready").status_code) == (200, 503)
