import json
import select
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from tests.api.wire import CLAIMS, ROW, connect, half_sent, head, status, statuses, total
from tests.helpers import eventually, serving


@pytest.fixture(scope="module")
def impatient():
    with serving("--examples", "--client-seconds", 1, "--idle-seconds", 1) as server:
        yield server


def test_idle_and_half_sent_connections_time_out(impatient):
    starts = [b"", head(14) + ROW, b"POST /pre", head(14) + ROW[:5], head(10**6) + b" " * 500_000]
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(impatient, start)) for start in starts]
        assert [statuses(connection) for connection in connections] == [[], [200], [408], [408], [408]]


@pytest.mark.parametrize("start", [b"POST / HTTP/1.1\r\nX-Slow: ", head(10**6)], ids=["head", "body"])
def test_a_trickle_does_not_keep_a_connection_open(impatient, start):
    with connect(impatient, start) as connection, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(status, connection)
        eventually(lambda: answer.done() or connection.sendall(b" "))
        assert answer.result() == 408


def test_a_client_who_reads_nothing_is_dropped(impatient):
    body = json.dumps([{"claims": 13}] * 150_000).encode()
    with connect(impatient, head(len(body), path=CLAIMS + "/batch") + body) as connection:
        eventually(lambda: any(line.get("route") == "/predict/{model}/batch" for line in impatient.log()))
        with suppress(ConnectionResetError):
            assert not connection.makefile("rb").read().endswith(b"]}")


def test_slow_uploads_make_way_for_others():
    large = b" " * 900_000 + ROW
    with serving("--examples", "--max-queue-mb", 4) as server, ExitStack() as stack:
        for _ in range(10):  # a length that is only stated takes no room
            stack.enter_context(connect(server, head(3_000_000)))
        assert server.post(CLAIMS, content=large).status_code == 200
        slow = [stack.enter_context(half_sent(server, large)) for _ in range(4)]
        eventually(lambda: total(server, "tabserve_errors_total", status="408") == 2)
        refused = eventually(lambda: select.select(slow, [], [], 0)[0])[0]
        refused.settimeout(20)  # less than it would take to time out
        assert statuses(refused) == [408]
        assert server.post(CLAIMS, content=large).status_code == 200


def test_at_the_limit_of_connections_the_idlest_makes_way():
    with serving("--examples", "--max-connections", 5) as server, ExitStack() as stack:
        idle = [stack.enter_context(connect(server)) for _ in range(20)]
        with connect(server, head(14) + ROW) as connection:
            assert status(connection) == 200
        assert idle[0].recv(1) == b""
