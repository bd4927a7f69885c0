"""Statistics and bins of a column. None of them shows a single row."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tabserve.common.arrays import Floats, has_fractions
from tabserve.common.figures import figure
from tabserve.fields.field import OTHER, Field
from tabserve.fields.wording import holds_years
from tabserve.model.drift import Distribution, count_bins

MISSING = "(missing)"
SMALL_COUNT = 5
_HISTOGRAM_BINS = 24
_SHOWN_CATEGORIES = 10
_MOST_IN_ORDER = 40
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


def is_in_order(field: Field) -> bool:
    """Whether its levels are ordered, or are few and listed as their names run, as `A1` to `G5` are."""
    codes = [level.code for level in field.categories]
    are_numbered = len(codes) <= _MOST_IN_ORDER and all(len(code) <= 2 or any(map(str.isdigit, code)) for code in codes)
    return field.ordered or field.type == "flag" or (bool(codes) and are_numbered and not field.many_levels)


def label(field: Field, value: float) -> str:
    """An inner value in a few characters."""
    if field.type in ("number", "integer"):
        return f"{value:.5g}" if holds_years(field) else figure(value)
    shown = str(field.show(np.floor(value)))
    return shown.lower() if field.type == "flag" else shown


def summarise(field: Field, values: Floats) -> Summary:
    """`values` are inner values, `[rows]`."""
    present = values[~np.isnan(field.without_special(values))]
    missing = int(np.isnan(values).sum())
    if not len(present):
        return Summary(field, missing, {}, [])
    if field.type == "text":
        return Summary(field, missing, {"values": str(len(np.unique(present)))}, [])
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
    if is_in_order(field):
        return [(label(field, code), int(count)) for code, count in zip(codes, counts, strict=True)]
    commonest_first = np.argsort(-counts, kind="stable")
    bars = [(label(field, codes[position]), int(counts[position])) for position in commonest_first]
    if len(bars) <= _SHOWN_CATEGORIES:
        return bars
    named, pooled = bars[: _SHOWN_CATEGORIES - 1], bars[_SHOWN_CATEGORIES - 1 :]
    return [*named, (f"{len(pooled)} more", sum(count for _, count in pooled))]


def _histogram(field: Field, present: Floats) -> tuple[Bars, tuple[str, ...]]:
    """A bar runs from its edge up to, but without, the next."""
    edges = _round_edges(present)
    starts, ends = edges[:-1], edges[1:]
    bars = starts[1:].searchsorted(present, "right")
    counts = np.bincount(bars, minlength=len(starts)).tolist()
    if not has_fractions(present):
        ends = ends - 1
    names = [_span(field, start, end) for start, end in zip(starts, ends, strict=True)]

    has_one_value_a_bar = starts[0] == ends[0]
    marks = _ends_and_middle(starts if has_one_value_a_bar else edges)
    ticks = [label(field, mark) for mark in marks]

    # The end bars take in the rows beyond them.
    if present.min() < edges[0]:
        names[0] = _span(field, present.min(), ends[0])
        ticks[0] = f"≤ {ticks[0]}"
    if present.max() >= edges[-1]:
        names[-1] = _span(field, starts[-1], present.max())
        ticks[-1] = f"≥ {ticks[-1]}"
    return list(zip(names, counts, strict=True)), tuple(ticks)


def _round_edges(present: Floats) -> Floats:
    """`[bars + 1]`. The outermost hundredths of the rows lie beyond, lest an outlier flatten the picture."""
    low, high = np.quantile(present, (0.01, 0.99), method="nearest")
    if low == high:
        low, high = present.min(), present.max()
    are_whole = not has_fractions(present)
    most_bars = np.clip(len(present) // 10, 3, _HISTOGRAM_BINS)
    width = _round_width((high - low) / most_bars, are_whole)
    first = math.floor(low / width)
    bars = math.floor(high / width) - first + 1
    if width > 1 or not are_whole:
        bars += bars % 2  # so that the middle is an edge
    edges = (first + np.arange(bars + 1.0)) * width
    return np.array([float(f"{edge:.15g}") for edge in edges])


def _ends_and_middle(marks: Floats) -> Floats:
    """Without the middle where no mark is there."""
    last = len(marks) - 1
    has_middle = last > 0 and last % 2 == 0
    return marks[[0, last // 2, last]] if has_middle else marks[[0, last]]


def _round_width(least: float, is_whole: bool) -> float:
    """One, two or five times a power of ten. Whole numbers need a whole width, or their bars would be a comb."""
    least = max(least, 1 if is_whole else 1e-12)
    power = 10.0 ** math.floor(math.log10(least))
    return next(multiple * power for multiple in (1, 2, 5, 10) if multiple * power >= least)


def _span(field: Field, start: float, end: float) -> str:
    return label(field, start) if start == end else f"{label(field, start)} to {label(field, end)}"


def distribution(field: Field, values: Floats, most_bins: int = 10) -> Distribution:
    """Bins that hold about equal numbers of `values`, `[rows]`, or one bin a category."""
    if is_categorical(field) or field.type == "text":
        labels = _category_labels(field)
        edges = [position + 0.5 for position in range(len(labels) - 1)]
    else:
        present = values[~np.isnan(field.without_special(values))]
        edges = _quantile_edges(present, most_bins)
        labels = range_labels(field, edges, not has_fractions(present))
        edges, labels = _with_special_bins(field, edges, labels)
    counts = count_bins(edges, values)
    return Distribution(edges=tuple(edges), labels=(*labels, MISSING), counts=tuple(counts))


def _category_labels(field: Field) -> list[str]:
    if field.type == "flag":
        return ["false", "true"]
    if field.type == "text":
        return ["given"]
    return [*(level.label for level in field.listed), OTHER]


def _with_special_bins(field: Field, edges: list[float], labels: list[str]) -> tuple[list[float], list[str]]:
    """A bin for each code that lies beyond the ordinary values."""
    low, high = field.range or (-math.inf, math.inf)
    codes = sorted(zip(field.special_values, (level.label for level in field.special), strict=True))
    for code, name in reversed(codes):
        if code < low:
            edges, labels = [code, *edges], [name, *labels]
    for code, name in codes:
        if code > high:
            edges, labels = [*edges, math.nextafter(code, -math.inf)], [*labels, name]
    return edges, labels


def _quantile_edges(present: Floats, most_bins: int) -> list[float]:
    """Each is halfway between two values, so that a value sent in single precision stays in its bin."""
    distinct = np.unique(present)
    if len(distinct) < 2:
        return []
    bins = max(2, min(most_bins, len(present) // _ROWS_A_DRIFT_BIN))
    quantiles = np.quantile(present, np.arange(1, bins) / bins, method="lower")
    last_with_a_next = len(distinct) - 2
    below = np.unique(distinct.searchsorted(quantiles).clip(max=last_with_a_next))
    halfway = (distinct[below] + distinct[below + 1]) / 2
    return list(halfway.tolist())


def range_labels(field: Field, edges: list[float], are_whole: bool) -> list[str]:
    """Whole numbers are named by the first and last that a range holds: "2 to 4" rather than "1.5 to 4.5"."""
    if not edges:
        return ["all"]
    ends = np.floor(edges) if are_whole else np.array(edges)
    step = 1 if are_whole else 0
    between = [_span(field, before + step, end) for before, end in pairwise(ends)]
    first, last = label(field, ends[0]), label(field, ends[-1])
    return [f"up to {first}", *between, f"over {last}"]
