"""Prometheus metrics, which show the whole service whichever worker is asked."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, product
from typing import Any, cast

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.utils import floatToGoString

from tabserve.api.observers.bins import Bins
from tabserve.api.observers.counters import Counters, Counts, Key

UNROUTED = "other"
_LATENCIES = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)
_BUCKETS = [floatToGoString(bound) for bound in (*_LATENCIES, float("inf"))]
_NANOSECONDS = 1e9

# These series are there from the start, at 0, because `increase()` misses a counter's first value.
_PREDICTION_STATUSES = (200, 400, 401, 403, 404, 405, 408, 413, 415, 422, 499, 500, 503)
_UNROUTED_STATUSES = (401, 403, 404, 405, 499, 500)
_OTHER_STATUSES = (404, 405, 422, 499, 500, 503)

Series = dict[Key, Counts]
"""The totals of one kind, by their labels."""


class Metrics:
    def __init__(self, counters: Counters) -> None:
        self.counters = counters
        self.prediction_routes: set[str] = set()
        self.other_routes: set[str] = set()
        self._request_cells = cache(self._find_request_cells)

    def count_request(self, route: str, model: str, status: int, seconds: float) -> None:
        requests, latency = self._request_cells(route, model, status)
        requests[0] += 1
        latency[bisect_left(_LATENCIES, seconds)] += 1
        latency[-1] += int(seconds * _NANOSECONDS)

    def _find_request_cells(self, route: str, model: str, status: int) -> tuple[memoryview, memoryview]:
        """The latency's cells are its buckets, and then its sum."""
        requests = self.counters.cells(("requests", route, model, str(status)))
        latency = self.counters.cells(("latency", route, model), len(_BUCKETS) + 1)
        return requests, latency

    def exposition(self, live: Sequence[Bins], failures: Collection[str]) -> bytes:
        totals = self.counters.totals()
        by_kind: dict[str, Series] = defaultdict(dict)
        for (kind, *labels), counts in totals.items():
            by_kind[kind][tuple(labels)] = counts
        models = {"", *failures, *(bins.model.name for bins in live)}
        families = [
            *_request_counters(by_kind["requests"], self._expected(models)),
            _latency(by_kind["latency"]),
            _counter("predictions", "Rows predicted.", ["model", "version"], by_kind["predictions"]),
            _counter("warnings", "Warnings given.", ["model", "field", "code"], by_kind["warnings"]),
            *_model_gauges(live, failures),
            *_bin_metrics(live, totals),
        ]
        return generate_latest(cast(Any, _Scrape(families)))

    def _expected(self, models: set[str]) -> Iterator[tuple[str, str, int]]:
        yield from product(self.prediction_routes, models, _PREDICTION_STATUSES)
        yield from product([UNROUTED], [""], _UNROUTED_STATUSES)
        yield from product(self.other_routes, [""], _OTHER_STATUSES)


@dataclass(frozen=True)
class _Scrape:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def _counter(name: str, about: str, label_names: list[str], series: Series) -> Metric:
    family = CounterMetricFamily(f"tabserve_{name}", about, labels=label_names)
    for labels, counts in series.items():
        family.add_metric(labels, counts[0])
    return family


def _request_counters(series: Series, expected: Iterator[tuple[str, str, int]]) -> list[Metric]:
    counted: dict[Key, int] = {(route, model, str(status)): 0 for route, model, status in expected}
    counted |= {labels: counts[0] for labels, counts in series.items()}
    label_names = ["route", "model", "status"]
    requests = CounterMetricFamily("tabserve_requests", "Requests answered.", labels=label_names)
    errors = CounterMetricFamily("tabserve_errors", "Requests answered with a 4xx or 5xx status.", labels=label_names)
    for labels, count in sorted(counted.items()):
        requests.add_metric(labels, count)
        if int(labels[-1]) >= 400:
            errors.add_metric(labels, count)
    return [requests, errors]


def _latency(series: Series) -> Metric:
    family = HistogramMetricFamily("tabserve_request_duration_seconds", "Time to answer.", labels=["route", "model"])
    for labels, cells in series.items():
        *counts, nanoseconds = cells.tolist()
        buckets = list(zip(_BUCKETS, accumulate(counts), strict=True))
        family.add_metric(labels, buckets, nanoseconds / _NANOSECONDS)
    return family


def _model_gauges(live: Sequence[Bins], failures: Collection[str]) -> list[Metric]:
    versions = GaugeMetricFamily("tabserve_model_version", "The live version.", labels=["model"])
    for bins in live:
        versions.add_metric([bins.model.name], bins.model.version)
    failed = GaugeMetricFamily("tabserve_model_load_failed", "'current' cannot be loaded.", labels=["model"])
    for name in failures:
        failed.add_metric([name], 1)
    return [versions, failed]


def _bin_metrics(live: Sequence[Bins], totals: dict[Key, Counts]) -> list[Metric]:
    label_names = ["model", "version", "trained_at", "field", "bin"]
    rows = CounterMetricFamily("tabserve_bin_rows", "Rows in each bin of the training table.", labels=label_names)
    shares = GaugeMetricFamily("tabserve_bin_training_share", "Training rows in each bin.", labels=label_names)
    for bins in live:
        for field, counts in bins.by_field(totals).items():
            training = bins.distributions[field].counts
            for position, count in enumerate(counts):
                labels = [*bins.labels, field, str(position)]
                rows.add_metric(labels, count)
                shares.add_metric(labels, training[position] / sum(training))
    return [rows, shares]
