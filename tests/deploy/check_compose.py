"""Both images, run by the real `docker compose`. `make test-compose` builds them and names this file to pytest."""

import json
import os
import shutil
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.deploy.compose import compose_command
from tests.helpers import ROOT, copy_examples, eventually, shop_rows, to_csv

OWNER = 1234 if os.geteuid() == 0 else os.geteuid()


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def folder(tmp_path):
    """What a user's clone holds for Compose, with one example."""
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    copy_examples(tmp_path / "models", "auto-insurance")
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "shop.csv").write_text(to_csv(shop_rows()), "utf-8")
    subprocess.run(["chown", "-R", str(OWNER), tmp_path / "models"], check=True)
    return tmp_path


@pytest.fixture
def compose(folder):
    # Taking the project down deletes its volumes, so it must not be a user's own.
    assert os.environ.get("COMPOSE_PROJECT_NAME") == "tabserve-check", "run this through `make test-compose`"

    def compose(*arguments):
        env = os.environ | {"TABSERVE_DECISION_LOG": "/decisions"}
        return output(*compose_command(), *arguments, cwd=folder, env=env)

    try:
        compose("up", "--detach", "--no-build", "--pull", "never")
        yield compose
    finally:
        compose("down", "--volumes")


@pytest.fixture
def client(compose):
    with httpx.Client(base_url="http://127.0.0.1:8000", timeout=60, trust_env=False) as client:

        def is_ready():
            with suppress(httpx.TransportError):
                return client.get("/health/ready").is_success

        eventually(is_ready, seconds=120)
        yield client


def test_the_server_answers_is_healthy_keeps_its_decisions_and_stops_cleanly(compose, client):
    assert 50 < client.post("/predict/auto-insurance", json={"claims": 13}).json()["prediction"] < 75
    assert compose("exec", "-T", "serve", "id", "-u").strip() == "10001"

    container = compose("ps", "--quiet", "serve").strip()
    [details] = json.loads(output("docker", "inspect", container))
    _, *health_check = details["Config"]["Healthcheck"]["Test"]
    compose("exec", "-T", "serve", *health_check)

    compose("stop")
    [details] = json.loads(output("docker", "inspect", container))
    assert details["State"]["ExitCode"] == 0
    replayed = compose("run", "--rm", "-T", "--pull", "never", "serve", "replay", "/decisions")
    assert "with no difference" in replayed


def test_a_trained_model_belongs_to_the_folders_owner_and_the_running_server_follows(folder, compose, client):
    compose("run", "--rm", "-T", "--pull", "never", "train", "data/shop.csv", "--target", "Price", "--ignore", "Tier")
    assert {path.stat().st_uid for path in (folder / "models").rglob("*")} == {OWNER}

    eventually(lambda: client.get("/models/shop").is_success)
    scored = client.post("/predict/shop/batch", content=(folder / "data" / "shop.csv").read_bytes())
    assert (scored.headers["x-rows"], scored.headers["x-rows-failed"]) == ("400", "0")
