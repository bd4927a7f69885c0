import re
import subprocess

import yaml
from fastapi.testclient import TestClient

from tabserve.api import Settings, create_app
from tests.helpers import ROOT, program

FOLDER = ROOT / "deploy" / "prometheus"


def test_the_rules_fire_when_they_should():
    result = subprocess.run([program("promtool"), "test", "rules", FOLDER / "alerts.test.yml"], capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_server_gives_every_metric_that_the_rules_read_in_a_form_that_promtool_accepts():
    metrics = TestClient(create_app(Settings(examples=True, access_log=False))).get("/metrics").text
    read = set(re.findall(r"tabserve_\w+", (FOLDER / "alerts.yml").read_text()))
    assert read and read <= set(re.findall(r"# TYPE (\w+)", metrics))
    result = subprocess.run([program("promtool"), "check", "metrics"], input=metrics, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_pods_are_scraped_by_a_job_that_sends_a_key_and_by_no_annotation():
    (job,) = yaml.safe_load((FOLDER / "kubernetes.yml").read_text())["scrape_configs"]
    deployment, *_ = yaml.safe_load_all((ROOT / "deploy/kubernetes/base/tabserve.yaml").read_text())
    label, value = job["kubernetes_sd_configs"][0]["selectors"][0]["label"].split("=")
    assert deployment["spec"]["template"]["metadata"] == {"labels": {label: value}}
    assert job["authorization"]["credentials_file"]


def test_a_log_that_cannot_be_written_shows_in_the_metrics(tmp_path):
    client = TestClient(create_app(Settings(examples=True, access_log=False, decision_log=tmp_path / "log")))
    assert "tabserve_ready 1.0" in client.get("/metrics").text
    (tmp_path / "log").rmdir()
    (tmp_path / "log").touch()
    assert "tabserve_ready 0.0" in client.get("/metrics").text
