import pytest

from tests.api.wire import CLAIMS, ROW
from tests.helpers import serving


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:81", "127.0.0.1:8000", "[::1]:8000", "app.localhost"])
def test_this_machines_names_are_answered(examples, host):
    assert examples.get("/models", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1.example:80", "tabserve", "["])
def test_on_loopback_a_foreign_host_is_refused_with_the_way_to_allow_it(examples, host):
    refusal = examples.get("/models", headers={"Host": host})
    assert refusal.status_code == 403
    assert "--allowed-hosts" in refusal.json()["detail"]
    assert "proxy_set_header Host $http_host" in refusal.json()["detail"]


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ({"Origin": "http://localhost:8000"}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://proxy.example", "X-Forwarded-Host": "proxy.example"}, 200),
        ({"Origin": "https://other.example", "Sec-Fetch-Site": "cross-site"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_post_from_a_foreign_origin_is_refused(examples, headers, expected):
    assert examples.post(CLAIMS, content=ROW, headers={"Host": "localhost:8000"} | headers).status_code == expected


def test_allowed_hosts_are_answered_and_their_pages_may_post():
    with serving("--examples", "--allowed-hosts", "A.example:8443, b.example,localhost") as server:

        def post(**headers):
            return server.post(CLAIMS, content=ROW, headers=headers).status_code

        assert [post(Host=host) for host in ("a.example", "b.example:81", "c.example")] == [200, 200, 403]
        assert [post(Origin=page) for page in ("https://b.example", "http://localhost:3000")] == [200, 403]
