from contextlib import ExitStack

import httpx

from tests.api.load import traffic
from tests.deploy.proxy import nginx
from tests.helpers import eventually, serving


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


def test_through_the_proxy_its_own_page_may_post_and_no_other(server, tmp_path):
    with nginx(tmp_path, [server.port]) as url, httpx.Client(base_url=url, trust_env=False) as client:

        def post(**headers):
            return client.post("/predict/auto-insurance", json={"claims": 13}, headers=headers).status_code

        assert (post(), post(Origin=url)) == (200, 200)
        assert (post(Origin="http://other.example"), post(Host="other.example")) == (403, 403)
