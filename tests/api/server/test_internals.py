import socket
import time

import pytest

from tests.api.wire import CLAIMS, ROW, connect, head, status, statuses


@pytest.mark.parametrize(
    "request_start",
    [
        b"GET / HTTP/1.1\r\nX-Long: ",
        b"GET /",
        b"GET / HTTP/1.1\r\n" + b"a: b\r\n" * 101,
        b"POST /predict/auto-insurance HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nX-Trailer: ",
    ],
    ids=["header", "address", "many", "trailer"],
)
def test_a_head_without_end_is_refused(examples, request_start):
    with connect(examples, request_start + b"x" * 2_000_000) as connection:
        assert statuses(connection) == [431]


@pytest.mark.parametrize(("size", "expected"), [(60_000, 200), (70_000, 431)])
def test_the_limit_of_a_head_is_its_own_size_and_not_its_bodys(examples, size, expected):
    body = ROW + b" " * 100_000
    with connect(examples, head(len(body), "Cookie: " + "x" * size) + body) as connection:
        assert status(connection) == expected


@pytest.mark.parametrize(
    "sent",
    [
        b"hello\r\n\r\n",
        b"GET /\xff HTTP/1.1\r\n\r\n",
        head(14, "Content-Length: 15") + ROW,
        head(14, "Transfer-Encoding: chunked") + ROW,
        b"POST /predict/auto-insurance HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    ],
)
def test_what_is_not_http_gets_400(examples, sent):
    with connect(examples, sent) as connection:
        assert statuses(connection) == [400]


def test_pipelined_requests_are_answered_in_order_up_to_a_limit(examples):
    good, bad = head(14) + ROW, head(2) + b"{}"
    with connect(examples, good + bad + head(14, "Connection: close") + ROW) as connection:
        assert statuses(connection) == [200, 422, 200]
    with connect(examples, good + b"hello\r\n\r\n") as connection:
        assert statuses(connection) == [200]
    with connect(examples, good * 100) as connection:
        assert statuses(connection) == [200] * 33


def test_a_request_may_arrive_a_byte_at_a_time(examples):
    with connect(examples) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in head(14) + ROW:
            connection.sendall(bytes([byte]))
            time.sleep(0.001)
        assert status(connection) == 200


def test_a_connection_serves_on_after_a_body_that_was_refused_unread(examples):
    with connect(examples, head(500_000, path="/predict/other") + b" " * 500_000) as connection:
        assert status(connection) == 404
        connection.sendall(head(14) + ROW)
        assert status(connection) == 200


def test_an_offer_to_upgrade_is_passed_over(examples):
    """Java's HttpClient makes one by default."""
    offer = ["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABkAAQAAP__"]
    with connect(examples) as connection:
        for _ in range(2):
            connection.sendall(head(14, *offer) + ROW)
            assert status(connection) == 200


def test_head_and_http_1_0(examples):
    with connect(examples, b"HEAD /assets/console/main.js HTTP/1.0\r\n\r\n") as connection:
        answer = connection.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 200") and answer.endswith(b"\r\n\r\n")


@pytest.mark.parametrize("query", ["", "?explain=true"])
def test_a_client_that_closes_its_sending_side_gets_its_answers(examples, query):
    with connect(examples, (head(14, path=CLAIMS + query) + ROW) * 2) as connection:
        connection.shutdown(socket.SHUT_WR)
        assert [code for code in statuses(connection) if code != 100] == [200, 200]


def test_a_client_that_reads_only_after_sending_all_learns_why_it_was_refused(examples):
    """As Python's urllib does."""
    with connect(examples, head(40_000_000, "Connection: close") + b" " * 40_000_000) as connection:
        assert statuses(connection) == [413]
