"""Statistics and bins of a column. None of them shows a single row."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.figures import figure
from tabserve.fields.field import OTHER, Field
from tabserve.model.drift import Distribution, count_bins

SMALL_COUNT = 5
_HISTOGRAM_BINS = 16
_SHOWN_CATEGORIES = 10
_ROWS_A_DRIFT_BIN = 20

Bars = list[tuple[str, int]]
"""The name of each, and its number of rows."""


@dataclass(frozen=True)
class Summary:
    field: Field
    missing: int
    statistics: dict[str, str]
    bars: Bars
    ticks: tuple[str, ...] = ()
    """The values at the start, the middle and the end of a histogram."""

    @property
    def is_categorical(self) -> bool:
        return is_categorical(self.field)


def is_categorical(field: Field) -> bool:
    return field.type in ("category", "flag")


def title(field: Field) -> str:
    """Its name as words, with the column's own capitals where that says the same."""
    words = field.name.replace("_", " ")
    if field.column.lower() == words.lower():
        words = field.column
    return words[:1].upper() + words[1:]


def label(field: Field, value: float) -> str:
    """An inner value in a few characters."""
    if field.type in ("number", "integer"):
        may_be_a_year = value == int(value) and abs(value) < 10_000
        return str(int(value)) if may_be_a_year else figure(value)
    shown = str(field.show(np.floor(value)))
    return shown.lower() if field.type == "flag" else shown


def summarise(field: Field, values: Floats) -> Summary:
    """`values` are inner values, `[rows]`."""
    present = values[~np.isnan(values)]
    missing = len(values) - len(present)
    if not len(present):
        return Summary(field, missing, {}, [])
    if is_categorical(field):
        distinct = len(np.unique(present))
        return Summary(field, missing, {"values": str(distinct)}, _category_bars(field, present))

    statistics = {"min": present.min(), "median": np.median(present), "max": present.max()}
    if field.type != "date":
        statistics |= {"mean": present.mean(), "sd": present.std()}
    shown = {name: label(field, value) for name, value in statistics.items()}
    return Summary(field, missing, shown, *_histogram(field, present))


def _category_bars(field: Field, present: Floats) -> Bars:
    codes, counts = np.unique(present, return_counts=True)
    commonest_first = np.argsort(-counts, kind="stable")
    bars = [(label(field, codes[position]), int(counts[position])) for position in commonest_first]
    if len(bars) <= _SHOWN_CATEGORIES:
        return bars
    named, pooled = bars[: _SHOWN_CATEGORIES - 1], bars[_SHOWN_CATEGORIES - 1 :]
    return [*named, (f"{len(pooled)} more", sum(count for _, count in pooled))]


def _histogram(field: Field, present: Floats) -> tuple[Bars, tuple[str, ...]]:
    # The outermost hundredths go into the end bars, so that an outlier does not flatten the picture.
    low, high = np.quantile(present, (0.01, 0.99), method="nearest")
    bins = max(3, min(_HISTOGRAM_BINS, len(present) // 10))
    if np.all(present % 1 == 0) and high - low < 2**31:
        # Every bar gets as many whole numbers as the next, or the picture would be a comb.
        width = math.ceil((high - low + 1) / bins)
        starts = low + width * np.arange(math.ceil((high - low + 1) / width))
        ends = starts + width - 1
    else:
        edges = np.linspace(low, high, bins + 1 if high > low else 2)
        starts, ends = edges[:-1], edges[1:]

    *counts, _gaps = count_bins(ends[:-1].tolist(), present)
    names = [_span(field, start, end) for start, end in zip(starts, ends, strict=True)]
    ticks = (starts[0], (starts[0] + ends[-1]) / 2, ends[-1])
    return list(zip(names, counts, strict=True)), tuple(label(field, tick) for tick in ticks)


def _span(field: Field, start: float, end: float) -> str:
    return label(field, start) if start == end else f"{label(field, start)} to {label(field, end)}"


def distribution(field: Field, values: Floats, most_bins: int = 10) -> Distribution:
    """Bins that hold about equal numbers of `values`, `[rows]`, or one bin a category."""
    if is_categorical(field):
        labels = _category_labels(field)
        edges = [position + 0.5 for position in range(len(labels) - 1)]
    else:
        edges = _quantile_edges(values[~np.isnan(values)], most_bins)
        labels = _range_labels(field, edges)
    counts = count_bins(edges, values)
    return Distribution(edges=tuple(edges), labels=(*labels, "(missing)"), counts=tuple(counts))


def _category_labels(field: Field) -> list[str]:
    if field.type == "flag":
        return ["false", "true"]
    return [*(level.label for level in field.categories), OTHER]


def _quantile_edges(present: Floats, most_bins: int) -> list[float]:
    """Each is halfway between two values, so that a value sent in single precision stays in its bin."""
    distinct = np.unique(present)
    if len(distinct) < 2:
        return []
    bins = max(2, min(most_bins, len(present) // _ROWS_A_DRIFT_BIN))
    quantiles = np.quantile(present, np.arange(1, bins) / bins, method="lower")
    below = np.unique(np.minimum(distinct.searchsorted(quantiles), len(distinct) - 2))
    halfway = (distinct[below] + distinct[below + 1]) / 2
    return list(halfway.tolist())


def _range_labels(field: Field, edges: list[float]) -> list[str]:
    if not edges:
        return ["all"]
    ends = [label(field, edge) for edge in edges]
    between = [f"{start} to {end}" for start, end in pairwise(ends)]
    return [f"up to {ends[0]}", *between, f"over {ends[-1]}"]
