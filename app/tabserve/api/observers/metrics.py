"""Prometheus metrics. With several workers each writes its own files, and any of them reads all."""

from __future__ import annotations

import os
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

_LATENCIES = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()
        self.registry = CollectorRegistry()
        shared = os.environ.get("PROMETHEUS_MULTIPROC_DIR")
        self.shared_folder = Path(shared) if shared else None
        if shared:
            MultiProcessCollector(self.registry)
        own = None if shared else self.registry

        def counter(name: str, about: str, labels: list[str]) -> Counter:
            return Counter(f"tabserve_{name}", about, labels, registry=own)

        requests = counter("requests", "Requests answered.", ["route", "model", "status"])
        errors = counter("errors", "Requests answered with a 4xx or 5xx status.", ["route", "model", "status"])
        latency = Histogram(
            "tabserve_request_duration_seconds", "Time to answer.", ["route", "model"], registry=own, buckets=_LATENCIES
        )
        self.rows = counter("predictions", "Rows predicted.", ["model", "version"])
        self.warnings = counter("warnings", "Warnings given.", ["model", "field", "code"])
        self.bin_counts: dict[str, NDArray[np.int64]] = {}
        """This worker's, for each version that it has loaded: see `Meter`."""

        @cache
        def series(route: str, model: str, status: int) -> tuple[Counter, Histogram, Counter | None]:
            failed = errors.labels(route, model, status) if status >= 400 else None
            return requests.labels(route, model, status), latency.labels(route, model), failed

        self._series = series

    def count_request(self, route: str, model: str, status: int, seconds: float) -> None:
        requests, latency, errors = self._series(route, model, status)
        requests.inc()
        latency.observe(seconds)
        if errors:
            errors.inc()

    def exposition(self) -> bytes:
        return generate_latest(self.registry)
