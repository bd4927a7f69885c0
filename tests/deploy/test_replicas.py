import json
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from tests.api.load import traffic
from tests.api.wire import CLAIMS, ROW
from tests.deploy.proxy import nginx
from tests.helpers import eventually, serving


@pytest.mark.slow
def test_no_request_fails_while_two_replicas_restart_in_turn(tmp_path):
    with ExitStack() as stack:
        replicas = [stack.enter_context(serving("--examples")) for _ in range(2)]
        url = stack.enter_context(nginx(tmp_path, [replica.port for replica in replicas]))
        with traffic(url):
            for old in replicas:
                eventually(lambda old=old: any(line.get("method") == "POST" for line in old.log()))
                old.process.terminate()
                assert old.process.wait(30) == 0
                new = stack.enter_context(serving("--examples", "--port", old.port))
                eventually(lambda new=new: any(line.get("method") == "POST" for line in new.log()))


@contextmanager
def proxied(folder, *arguments):
    with (
        serving("--examples", *arguments) as server,
        nginx(folder, [server.port]) as url,
        httpx.Client(base_url=url, trust_env=False) as client,
    ):
        yield client


def test_a_callers_id_passes_the_proxy_into_the_decision_log(tmp_path):
    with proxied(tmp_path, "--decision-log", tmp_path / "log") as client:
        client.post(CLAIMS, content=ROW, headers={"X-Request-ID": "quote-17"})
        made = client.post(CLAIMS, content=ROW).headers["X-Request-ID"]
    [file] = (tmp_path / "log").iterdir()
    assert [json.loads(line)["request_id"] for line in file.read_text().splitlines()] == ["quote-17", made]


def test_through_the_proxy_its_own_page_may_post_and_no_other(tmp_path):
    with proxied(tmp_path) as client:

        def post(**headers):
            return client.post("/predict/auto-insurance", json={"claims": 13}, headers=headers).status_code

        assert (post(), post(Origin=str(client.base_url).rstrip("/"))) == (200, 200)
        assert (post(Origin="http://other.example"), post(Host="other.example")) == (403, 403)
