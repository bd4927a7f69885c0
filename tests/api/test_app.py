import re
import shutil
import subprocess
import sys

import httpx
from fastapi import FastAPI
from fastapi.testclient import TestClient

from tabserve.api import Settings, create_app
from tests.api.wire import CLAIMS, ROW
from tests.helpers import MODELS, copy_examples, eventually
from tests.manual import blocks


def test_the_manuals_app_mounts_ours_and_its_middleware_sees_a_prediction(monkeypatch, capsys):
    monkeypatch.setenv("TABSERVE_MODELS", str(MODELS))
    [code] = blocks("api.md", "In your own app", "python")
    exec(code, names := {})
    assert names["response"].json()["model"] == "auto-insurance"
    assert "/ml/predict/auto-insurance 200" in capsys.readouterr().out


def test_a_middleware_added_to_the_app_sees_the_answer():
    seen = []

    def spy(app):
        async def handle(scope, receive, send):
            async def watch(message):
                seen.append(message.get("body", b""))
                await send(message)

            await app(scope, receive, watch)

        return handle

    app = create_app(Settings(examples=True))
    app.add_middleware(spy)
    with TestClient(app) as client:
        seen.clear()
        assert client.post(CLAIMS, content=ROW).content == b"".join(seen)
        assert client.post(CLAIMS + "/batch", json=[{"claims": 13}] * 20_000).content.count(b"interval") == 20_000


def test_a_mounted_app_keeps_its_keys_pages_errors_and_metrics_and_follows_the_folder(tmp_path):
    copy_examples(tmp_path, "auto-insurance")
    outer = FastAPI()
    outer.mount("/ml", create_app(Settings(models=tmp_path, api_keys=("key",))))
    client = TestClient(outer)
    assert [client.get(f"/ml{path}").status_code for path in ("/health/ready", "/models")] == [200, 401]
    assert client.post("/ml" + CLAIMS, content=ROW).status_code == 401

    client.headers["Authorization"] = "Bearer key"
    assert client.get("/ml/assets/console/main.js").status_code == 200
    assert client.get("/ml/openapi.json").json()["servers"] == [{"url": "/ml"}]
    assert "error" in client.get("/ml/v2/models/other").json()
    assert client.post("/ml" + CLAIMS + "?explain=true", content=ROW).json()["reasons"]
    metrics = client.get("/ml/metrics").text
    for status in (200, 401):
        assert f'requests_total{{model="auto-insurance",route="/predict/{{model}}",status="{status}"}} 1' in metrics

    copy_examples(tmp_path, "auto-mpg")
    eventually(lambda: client.get("/ml/models/auto-mpg").status_code == 200)


def with_a_second_version(folder):
    copy_examples(folder, "auto-insurance")
    shutil.copytree(folder / "auto-insurance/versions/1", folder / "auto-insurance/versions/2")
    return create_app(Settings(models=folder))


def test_a_parameter_of_the_hosts_path_is_not_a_models_version(tmp_path):
    outer = FastAPI()
    outer.mount("/api/{version}/ml", with_a_second_version(tmp_path))
    client = TestClient(outer)
    for root in ("/api/2/ml", "/api/v7/ml"):
        assert client.post(root + CLAIMS, content=ROW).json()["version"] == 1
        assert client.post(root + CLAIMS + "?version=2", content=ROW).json()["version"] == 2
        assert client.get(root + "/v2/models/auto-insurance/ready").status_code == 200


def test_a_mounted_app_answers_its_first_request_from_the_live_version(tmp_path):
    outer = FastAPI()
    outer.mount("/ml", with_a_second_version(tmp_path))
    (tmp_path / "auto-insurance/current").write_text("2\n")
    assert TestClient(outer).post("/ml" + CLAIMS, content=ROW).json()["version"] == 2


def test_stock_uvicorn_serves_the_factory(monkeypatch):
    monkeypatch.setenv("TABSERVE_EXAMPLES", "true")
    command = [sys.executable, "-m", "uvicorn", "--factory", "tabserve.api:create_app", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"http://[\d.:]+", line)))
            with httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
                assert client.post(CLAIMS, content=ROW).json()["model"] == "auto-insurance"
                assert client.get("/models", headers={"Host": "other.example"}).status_code == 403
        finally:
            process.terminate()
