"""Prometheus metrics. With several workers each writes its own files, and any of them reads all."""

from __future__ import annotations

import os
from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from tabserve.model.drift import Distribution, compare, count_bins
from tabserve.model.model import Model
from tabserve.model.outputs import Choices, Estimates
from tabserve.model.validation import Checked

PREDICTION = "(prediction)"  # no field can have this name
_LATENCIES = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)
# `trained_at` keeps a model that was deleted and trained afresh apart from its namesake.
_BIN_LABELS = ["model", "version", "trained_at", "field", "bin"]


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()
        self.registry = CollectorRegistry()
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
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
        self.bins = counter("bin_rows", "Rows that fell into each bin of the training distribution.", _BIN_LABELS)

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


class Meter:
    """Counts one version's rows, warnings and bins."""

    def __init__(self, metrics: Metrics, model: Model) -> None:
        self._metrics, self._model = metrics, model
        self._identity = _identity(model)
        self._binary = model.manifest.target.task == "binary"
        self._rows = metrics.rows.labels(model.name, model.version)
        self._bins = [
            (distribution, [metrics.bins.labels(*self._identity, name, i).inc for i in range(len(distribution.counts))])
            for name, distribution in _distributions(model).items()
        ]

    def observe(self, checked: Checked, result: Estimates | Choices, monitor: bool = True) -> None:
        values = checked.values
        self._rows.inc(len(values))
        if checked.warnings:
            given = Tally((n["field"], n["code"]) for notices in checked.warnings.values() for n in notices)
            for (field, code), count in given.items():
                self._metrics.warnings.labels(self._model.name, field, code).inc(count)
        if not monitor:
            return
        outcome = result.probabilities[:, 1] if self._binary and isinstance(result, Choices) else result.prediction
        if len(values) == 1:
            for (distribution, counters), value in zip(self._bins, [*values[0].tolist(), outcome.item()], strict=True):
                counters[distribution.bin_of(value)]()
            return
        for (distribution, counters), column in zip(self._bins, [*values.T, outcome], strict=True):
            for add, count in zip(counters, count_bins(distribution.edges, column), strict=True):
                if count:
                    add(count)

    def drift(self) -> dict[str, Any]:
        counts = {
            (sample.labels["field"], int(sample.labels["bin"])): int(sample.value)
            for family in self._metrics.registry.collect()
            for sample in family.samples
            if family.name == "tabserve_bin_rows" and tuple(map(sample.labels.get, _BIN_LABELS[:3])) == self._identity
        }
        *fields, prediction = (
            {"field": name} | compare(bins, [counts.get((name, i), 0) for i in range(len(bins.counts))])
            for name, bins in _distributions(self._model).items()
        )
        drifted = any(entry["status"] == "drift" for entry in fields)
        rows = sum(count for (name, _), count in counts.items() if name == PREDICTION)
        status = "drift" if drifted else prediction["status"]
        return self._model.identity | {"rows": rows, "status": status, "fields": fields, "prediction": prediction}


class LiveModels(Collector):
    """Facts about the live versions, which are the same in every worker."""

    def __init__(self, models: Callable[[], Iterable[Model]], failures: Callable[[], Iterable[str]]) -> None:
        self._models, self._failures = models, failures

    def collect(self) -> Iterator[GaugeMetricFamily]:
        loaded = GaugeMetricFamily("tabserve_model_version", "The live version.", labels=["model"])
        failed = GaugeMetricFamily("tabserve_model_load_failed", "'current' cannot be loaded.", labels=["model"])
        shares = GaugeMetricFamily("tabserve_bin_training_share", "Training rows in each bin.", labels=_BIN_LABELS)
        for name in self._failures():
            failed.add_metric([name], 1)
        for model in self._models():
            loaded.add_metric([model.name], model.version)
            for field, distribution in _distributions(model).items():
                for position, count in enumerate(distribution.counts):
                    shares.add_metric([*_identity(model), field, str(position)], count / sum(distribution.counts))
        yield from (loaded, failed, shares)


def _identity(model: Model) -> tuple[str, str, str]:
    return model.name, str(model.version), model.manifest.training.trained_at


def _distributions(model: Model) -> dict[str, Distribution]:
    by_field = dict(zip((f.name for f in model.inputs), model.manifest.input_distributions, strict=True))
    return by_field | {PREDICTION: model.manifest.prediction_distribution}
