import os

from tests.api.wire import CLAIMS
from tests.helpers import run, serving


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
