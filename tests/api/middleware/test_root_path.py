from tests.api.wire import CLAIMS
from tests.helpers import serving


def test_a_root_path_works_whether_or_not_the_proxy_strips_it():
    with serving("--examples", "--root-path", "/ml/") as server:
        for prefix in ("", "/ml"):
            assert server.post(prefix + CLAIMS, json={"claims": 1}).status_code == 200
            assert server.get(f"{prefix}/openapi.json").json()["servers"] == [{"url": "/ml"}]
            assert server.get(f"{prefix}/assets/swagger/swagger-ui.css").status_code == 200
        assert server.get("/ml").headers["Location"] == "/ml/"
