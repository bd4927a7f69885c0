import json
import subprocess
import tomllib

import kubernetes_validate
import pytest
import yaml

from tabserve.api.settings import Settings
from tests.deploy.compose import compose_command
from tests.helpers import ROOT, program

MANIFESTS = [
    document
    for path in sorted((ROOT / "deploy" / "kubernetes").glob("*/*.yaml"))
    for document in yaml.safe_load_all(path.read_text())
    if document["kind"] != "Kustomization"
]


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda manifest: manifest["kind"])
def test_kubernetes_manifests_follow_the_schemas(manifest):
    assert kubernetes_validate.validate(manifest, "1.34", strict=True) == "1.34"


def test_the_service_cannot_inject_its_own_port_variable():
    assert MANIFESTS[0]["spec"]["template"]["spec"]["enableServiceLinks"] is False


def test_no_pod_starts_without_a_key():
    [variable] = MANIFESTS[0]["spec"]["template"]["spec"]["containers"][0]["env"]
    assert variable["valueFrom"]["secretKeyRef"] == {"name": "tabserve", "key": "api-keys"}


def test_the_manifests_name_this_releases_image():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    [image] = yaml.safe_load((ROOT / "deploy" / "kubernetes" / "base" / "kustomization.yaml").read_text())["images"]
    assert image["newTag"] == version
    assert MANIFESTS[0]["spec"]["template"]["spec"]["containers"][0]["image"] == f"tabserve:{version}"


def test_the_server_stops_within_the_time_that_it_is_given():
    pod = MANIFESTS[0]["spec"]["template"]["spec"]
    _, pre_stop = pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
    compose = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]["serve"]
    needed = Settings(models=ROOT).stop_seconds + 10  # as the manual advises
    assert int(pre_stop) + needed <= pod["terminationGracePeriodSeconds"]
    assert needed <= int(compose["stop_grace_period"].removesuffix("s"))


def test_a_checkout_with_windows_line_ends_leaves_the_containers_script_alone():
    if not (ROOT / ".git").exists():
        pytest.skip("this is no Git checkout")
    command = [program("git"), "-c", "core.autocrlf=true", "cat-file", "--filters"]
    script, readme = (
        subprocess.check_output([*command, f"HEAD:{path}"], cwd=ROOT)
        for path in ("deploy/train-as-owner.sh", "README.md")
    )
    assert (b"\r" in script, b"\r" in readme) == (False, True)


def test_the_dockerfile_passes_hadolint():
    result = subprocess.run([program("hadolint"), ROOT / "Dockerfile"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_compose_serves_on_loopback_with_a_read_only_root():
    command = [*compose_command(), "--profile", "train", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=ROOT))["services"]
    assert [port["host_ip"] for port in services["serve"]["ports"]] == ["127.0.0.1"]
    assert services["serve"]["read_only"]
    assert services["serve"]["environment"]["TABSERVE_ALLOWED_HOSTS"] == "localhost,serve"
    assert [mount["target"] for mount in services["serve"]["volumes"]] == ["/models", "/decisions"]
    mounts = {mount["target"]: mount.get("read_only", False) for mount in services["train"]["volumes"]}
    assert mounts == {"/models": False, "/data": True}
