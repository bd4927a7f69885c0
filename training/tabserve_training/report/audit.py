"""Held-out outcomes by group, for each protected field."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import stats

from tabserve.model.fields import Field, Floats, Indices, Target
from tabserve.model.manifest import figure
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.summaries import distribution
from tabserve_training.evaluation.evaluate import HeldOut
from tabserve_training.evaluation.metrics import chosen_classes, claims_and_outcomes

MIN_GROUP_ROWS = 10
_NUMERIC_GROUPS = 4
_SHOWN_CLASSES = 6

Measure = tuple[str, str]
"""A figure and its 95% interval, ready to show."""


@dataclass(frozen=True)
class Audit:
    field: Field
    in_table: bool
    groups: list[tuple[str, int, dict[str, Measure]]]
    left_out: int


def audits(dataset: Dataset, held_out: HeldOut) -> list[Audit]:
    return [_audit(field, dataset, held_out) for field in dataset.fields if field.role == "protected"]


def _audit(field: Field, dataset: Dataset, held_out: HeldOut) -> Audit:
    if field.name not in dataset.protected:
        return Audit(field, False, [], 0)
    values = dataset.protected[field.name][held_out.rows]
    bins = distribution(field, values, _NUMERIC_GROUPS)
    membership = np.array([bins.bin_of(value) for value in values.tolist()])
    groups = [
        (label, size, _measures(dataset.target, held_out, np.flatnonzero(membership == position)))
        for position, (label, size) in enumerate(zip(bins.labels, bins.counts, strict=True))
        if size >= MIN_GROUP_ROWS
    ]
    return Audit(field, True, groups, sum(0 < size < MIN_GROUP_ROWS for size in bins.counts))


def _measures(target: Target, held_out: HeldOut, rows: Indices) -> dict[str, Measure]:
    y, predicted = held_out.y[rows], held_out.predicted[rows]
    if held_out.covered is not None:
        return {
            "Mean actual": _mean(y),
            "Mean predicted": _mean(predicted),
            "Error (MAE)": _mean(np.abs(predicted - y)),
            "Calibration (predicted − actual)": _mean(predicted - y),
            "Interval coverage": rate(held_out.covered[rows]),
        }
    chosen = chosen_classes(target, predicted)
    commonest = sorted(np.argsort(-np.bincount(held_out.y.astype(int)))[:_SHOWN_CLASSES])
    measures: dict[str, Measure] = {}
    for position in [1] if target.task == "binary" else commonest:
        label = target.classes[position].label
        measures |= {f"Actually {label}": rate(y == position), f"Predicted {label}": rate(chosen == position)}
    claims, outcomes = claims_and_outcomes(y, predicted)
    return measures | {"Error rate": rate(chosen != y), "Calibration (probability − outcome)": _mean(claims - outcomes)}


def rate(hits: Floats) -> Measure:
    interval = stats.binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    return f"{hits.mean():.1%}", f"{interval.low:.1%} to {interval.high:.1%}"


def _mean(values: Floats) -> Measure:
    mean, margin = values.mean(), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return figure(mean), f"{figure(mean - margin)} to {figure(mean + margin)}"
