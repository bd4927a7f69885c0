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

from tabserve.api.observers.counters import Counters, Counts, Key
from tabserve.api.observers.drift import Drift
from tabserve.api.observers.snapshots import running_totals
from tabserve.api.observers.traffic import Traffic

UNROUTED = "other"
_LATENCIES = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)
_BUCKETS = [floatToGoString(bound) for bound in (*_LATENCIES, float("inf"))]
_NANOSECONDS = 1e9
_VERSION_LABELS = ["model", "version"]

# These series are there from the start, at 0, because `increase()` misses a counter's first value.
_PREDICTION_STATUSES = (200, 400, 401, 403, 404, 405, 408, 413, 415, 422, 499, 500, 503)
_UNROUTED_STATUSES = (401, 403, 404, 405, 499, 500)
_OTHER_STATUSES = (404, 405, 422, 499, 500, 503)

Series = dict[Key, Counts]
"""The totals of one kind, by their labels."""
Canaries = Sequence[tuple[Traffic, float]]
"""Each with its percent of the traffic."""
Records = dict[Traffic, list[Counts]]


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

    def exposition(
        self, live: Sequence[Traffic], canaries: Canaries, failures: Collection[str], *, is_ready: bool
    ) -> bytes:
        by_kind: dict[str, Series] = defaultdict(dict)
        for (kind, *labels), counts in self.counters.totals().items():
            by_kind[kind][tuple(labels)] = counts
        models = {"", *failures, *(traffic.model.name for traffic in live)}
        in_service = [*live, *(traffic for traffic, _ in canaries)]
        records = {traffic: traffic.records() for traffic in in_service}
        families = [
            *_request_counters(by_kind["requests"], self._expected(models)),
            _latency(by_kind["latency"]),
            _counter("predictions", "Rows predicted.", _VERSION_LABELS, by_kind["predictions"]),
            _counter("warnings", "Warnings given.", ["model", "field", "code"], by_kind["warnings"]),
            GaugeMetricFamily("tabserve_ready", "Whether it can take traffic.", is_ready),
            *_model_gauges(live, canaries, failures),
            *_traffic_counters(records),
            *_drift_gauges(records),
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


def _model_gauges(live: Sequence[Traffic], canaries: Canaries, failures: Collection[str]) -> list[Metric]:
    versions = GaugeMetricFamily("tabserve_model_version", "The live version.", labels=["model"])
    for traffic in live:
        versions.add_metric([traffic.model.name], traffic.model.version)
    shares = GaugeMetricFamily("tabserve_canary_share", "A canary's share, from 0 to 1.", labels=_VERSION_LABELS)
    for traffic, percent in canaries:
        shares.add_metric(traffic.labels[:2], percent / 100)
    failed = GaugeMetricFamily("tabserve_model_load_failed", "A version in service cannot be loaded.", labels=["model"])
    for name in failures:
        failed.add_metric([name], 1)
    return [versions, shares, failed]


def _traffic_counters(records: Records) -> list[Metric]:
    label_names = [*_VERSION_LABELS, "trained_at", "field", "bin"]
    rows = CounterMetricFamily("tabserve_bin_rows", "Rows in each bin of the training table.", labels=label_names)
    shares = GaugeMetricFamily("tabserve_bin_training_share", "Training rows in each bin.", labels=label_names)
    refused = CounterMetricFamily("tabserve_refused_rows", "Rows refused as invalid.", labels=_VERSION_LABELS)
    for traffic, own in records.items():
        totals = running_totals(own, traffic.width).tolist()
        refused.add_metric(traffic.labels[:2], totals[traffic.refused_place])
        for field, place in traffic.places.items():
            training = traffic.distributions[field].counts
            for position, count in enumerate(totals[place]):
                labels = [*traffic.labels, field, str(position)]
                rows.add_metric(labels, count)
                shares.add_metric(labels, training[position] / sum(training))
    return [rows, shares, refused]


def _drift_gauges(records: Records) -> list[Metric]:
    """A series is absent while its window has too few rows."""
    about = "The population stability index of the latest rows."
    indexes = GaugeMetricFamily("tabserve_drift_index", about, labels=[*_VERSION_LABELS, "field"])
    about = "Whether a shift raises the drift status."
    alarms = GaugeMetricFamily("tabserve_drift_alarm", about, labels=[*_VERSION_LABELS, "field"])
    refused = GaugeMetricFamily("tabserve_refused_share", "Refused among the latest rows.", labels=_VERSION_LABELS)
    for traffic, own in records.items():
        recent = Drift(traffic, own).recent()
        for entry in [*recent["fields"], recent["prediction"]]:
            if entry["psi"] is not None:
                indexes.add_metric([*traffic.labels[:2], entry["field"]], entry["psi"])
                alarms.add_metric([*traffic.labels[:2], entry["field"]], entry["alarm"])
        if recent["refused"]["status"] != "too few rows":
            refused.add_metric(traffic.labels[:2], recent["refused"]["share"])
    return [indexes, alarms, refused]
