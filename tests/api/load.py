"""Steady traffic for the tests that must not lose a request."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

MOST_REQUESTS = 50_000


@contextmanager
def traffic(url, clients=3, request_ids=None):
    """Yields a growing list of the version that answered each request. Any failure fails the test."""
    versions, stop = [], threading.Event()

    def send():
        with httpx.Client(base_url=url, timeout=30, trust_env=False) as client:
            while not stop.is_set() and len(versions) < MOST_REQUESTS:
                response = client.post("/predict/auto-insurance", json={"claims": 13})
                assert response.status_code == 200, response.text
                assert 50 < response.json()["prediction"] < 75
                versions.append(response.json()["version"])
                if request_ids is not None:
                    request_ids.append(response.headers["X-Request-ID"])

    with ThreadPoolExecutor(clients) as pool:
        senders = [pool.submit(send) for _ in range(clients)]
        try:
            yield versions
        finally:
            stop.set()
            for sender in senders:
                sender.result()
    assert versions
