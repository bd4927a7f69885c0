import re
import subprocess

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
