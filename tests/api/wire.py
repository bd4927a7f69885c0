"""Requests written by hand, for clients that no library would imitate."""

import re
import socket
from http.client import HTTPResponse

import httpx
from prometheus_client.parser import text_string_to_metric_families

CLAIMS = "/predict/auto-insurance"
ROW = b'{"claims": 13}'


def head(length, *headers, path=CLAIMS):
    lines = [f"POST {path} HTTP/1.1", "Host: localhost", f"Content-Length: {length}", *headers, "", ""]
    return "\r\n".join(lines).encode()


def connect(server, sent=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=30)
    connection.sendall(sent)
    return connection


def half_sent(server, body):
    """All but the last byte, to a server that has begun on the request."""
    connection = connect(server, head(len(body), "Expect: 100-continue"))
    assert b"100 Continue" in connection.recv(100)
    connection.sendall(body[:-1])
    return connection


def status(connection):
    response = HTTPResponse(connection)
    response.begin()
    response.read()
    return response.status


def statuses(connection):
    """Of every response until the server closes the connection."""
    return [int(code) for code in re.findall(rb"HTTP/1.1 (\d+)", connection.makefile("rb").read())]


def samples(server, name, **labels):
    text = httpx.get(f"{server.url}/metrics", trust_env=False, timeout=30).text
    every = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return [sample.value for sample in every if sample.name == name and labels.items() <= sample.labels.items()]


def total(server, name, **labels):
    return sum(samples(server, name, **labels))
