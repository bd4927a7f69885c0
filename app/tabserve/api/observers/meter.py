"""Counting each version's rows, warnings and bins, and reading drift from the counts.

Bins are counted in plain arrays: a Prometheus counter for each would cost a fifth of a request.
"""

from __future__ import annotations

import hashlib
import os
import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tabserve.api.observers.metrics import Metrics
from tabserve.fields.rows import Rows
from tabserve.model.drift import Binner, compare
from tabserve.model.predictions import Predictions
from tabserve.store.stored import StoredModel

PREDICTION = "(prediction)"  # no field can have this name
_FEW_ROWS = 20  # up to here a plain loop beats sorting each column
_COUNTING = threading.Lock()


class Meter:
    """With several workers each counts in a file of its own, and any of them adds up all."""

    def __init__(self, metrics: Metrics, model: StoredModel) -> None:
        self.model, self._metrics = model, metrics
        manifest = model.manifest
        self.distributions = dict(zip((f.name for f in model.inputs), manifest.input_distributions, strict=True))
        self.distributions[PREDICTION] = manifest.prediction_distribution
        # The time of training keeps a model that was deleted and trained afresh apart from its namesake.
        self.labels = [model.name, str(model.version), manifest.training.trained_at]
        *self._starts, size = accumulate((len(bins.counts) for bins in self.distributions.values()), initial=0)
        self._edges = [bins.edges for bins in self.distributions.values()]
        self._binner = Binner(self._edges)
        self._key = hashlib.sha256(repr((self.labels, size)).encode()).hexdigest()
        with _COUNTING:
            if self._key not in metrics.bin_counts:
                metrics.bin_counts[self._key] = self._allocate(size)
        self._counts = metrics.bin_counts[self._key]
        self._cells = self._counts.data  # single cells are quicker to reach this way
        self._rows = metrics.rows.labels(model.name, model.version)

    def score(self, rows: Rows, *, explain: bool = False, monitor: bool = True) -> Predictions:
        predictions = self.model.score(rows, explain=explain)
        self._observe(predictions, monitor)
        return predictions

    def _observe(self, predictions: Predictions, monitor: bool) -> None:
        checked = predictions.rows
        values = checked.values
        self._rows.inc(len(values))
        if checked.warnings:
            given = Counter((n["field"], n["code"]) for notices in checked.warnings.values() for n in notices)
            for (field, code), count in given.items():
                self._metrics.warnings.labels(self.model.name, field, code).inc(count)
        if not monitor:
            return
        outcome = self.model.family.monitored(predictions.columns)
        if len(values) <= _FEW_ROWS:
            cells = self._cells
            with _COUNTING:
                for row, predicted in zip(values.tolist(), outcome.tolist(), strict=True):
                    for start, edges, value in zip(self._starts, self._edges, (*row, predicted), strict=True):
                        cells[start + (bisect_left(edges, value) if value == value else len(edges) + 1)] += 1
            return
        counts = self._binner.count(np.concatenate([values.T, outcome[None]]))
        with _COUNTING:
            self._counts += counts

    def totals(self) -> dict[str, list[int]]:
        """Each field's counts in all workers."""
        counts = self._counts
        if folder := self._metrics.shared_folder:
            files = (np.fromfile(path, np.int64) for path in folder.glob(f"{self._key}.*"))
            counts = np.sum([each for each in files if len(each) == len(counts)], axis=0)
        parts = np.split(counts, self._starts[1:])
        return {name: part.tolist() for name, part in zip(self.distributions, parts, strict=True)}

    def drift(self) -> dict[str, Any]:
        totals = self.totals()
        *fields, prediction = (
            {"field": name} | compare(bins, totals[name]) for name, bins in self.distributions.items()
        )
        status = "drift" if any(entry["status"] == "drift" for entry in fields) else prediction["status"]
        summary = {"rows": sum(totals[PREDICTION]), "status": status, "fields": fields, "prediction": prediction}
        return self.model.identity | summary

    def _allocate(self, size: int) -> np.ndarray[Any, Any]:
        if folder := self._metrics.shared_folder:
            return np.memmap(folder / f"{self._key}.{os.getpid()}", np.int64, "w+", shape=size)
        return np.zeros(size, np.int64)


class LiveModels(Collector):
    """Metrics of the live versions, which are the same in every worker."""

    def __init__(self, meters: Callable[[], Iterable[Meter]], failures: Callable[[], Iterable[str]]) -> None:
        self._meters, self._failures = meters, failures

    def collect(self) -> Iterator[Metric]:
        by_bin = ["model", "version", "trained_at", "field", "bin"]
        loaded = GaugeMetricFamily("tabserve_model_version", "The live version.", labels=["model"])
        failed = GaugeMetricFamily("tabserve_model_load_failed", "'current' cannot be loaded.", labels=["model"])
        rows = CounterMetricFamily("tabserve_bin_rows", "Rows in each bin of the training table.", labels=by_bin)
        shares = GaugeMetricFamily("tabserve_bin_training_share", "Training rows in each bin.", labels=by_bin)
        for name in self._failures():
            failed.add_metric([name], 1)
        for meter in self._meters():
            loaded.add_metric([meter.model.name], meter.model.version)
            for field, counts in meter.totals().items():
                training = meter.distributions[field].counts
                for position, (now, before) in enumerate(zip(counts, training, strict=True)):
                    rows.add_metric([*meter.labels, field, str(position)], now)
                    shares.add_metric([*meter.labels, field, str(position)], before / sum(training))
        yield from (loaded, failed, rows, shares)
