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

MISSING = "(missing)"
SMALL_COUNT = 5
_HISTOGRAM_BINS = 24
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
    """A bar runs from its edge up to, but without, the next."""
    # The outermost hundredths go into the end bars, so that an outlier does not flatten the picture.
    low, high = np.quantile(present, (0.01, 0.99), method="nearest")
    if low == high:
        low, high = present.min(), present.max()
    are_whole = _are_whole(present)
    most_bins = max(3, min(_HISTOGRAM_BINS, len(present) // 10))
    width = _round_width((high - low) / most_bins, are_whole)
    first = math.floor(low / width)
    bins = math.floor(high / width) - first + 1
    has_one_value_a_bar = width == 1 and are_whole
    if not has_one_value_a_bar:
        bins += bins % 2  # so that the middle is an edge
    edges = np.array([float(f"{(first + step) * width:.15g}") for step in range(bins + 1)])
    counts = np.bincount(edges[1:-1].searchsorted(present, "right"), minlength=bins)

    starts = edges[:-1]
    ends = edges[1:] - 1 if are_whole else edges[1:]
    names = [_span(field, start, end) for start, end in zip(starts, ends, strict=True)]
    marked = starts if has_one_value_a_bar else edges
    has_middle = len(marked) % 2 == 1 and len(marked) > 1
    ticks = [marked[0], marked[len(marked) // 2], marked[-1]] if has_middle else [marked[0], marked[-1]]
    return list(zip(names, counts.tolist(), strict=True)), tuple(label(field, tick) for tick in ticks)


def _are_whole(values: Floats) -> bool:
    return bool(np.all(values % 1 == 0))


def _round_width(least: float, is_whole: bool) -> float:
    """One, two or five times a power of ten. Whole numbers need a whole width, or their bars would be a comb."""
    least = max(least, 1 if is_whole else 1e-12)
    power = 10.0 ** math.floor(math.log10(least))
    return next(multiple * power for multiple in (1, 2, 5, 10) if multiple * power >= least)


def _span(field: Field, start: float, end: float) -> str:
    return label(field, start) if start == end else f"{label(field, start)} to {label(field, end)}"


def distribution(field: Field, values: Floats, most_bins: int = 10) -> Distribution:
    """Bins that hold about equal numbers of `values`, `[rows]`, or one bin a category."""
    if is_categorical(field):
        labels = _category_labels(field)
        edges = [position + 0.5 for position in range(len(labels) - 1)]
    else:
        present = values[~np.isnan(values)]
        edges = _quantile_edges(present, most_bins)
        labels = _range_labels(field, edges, _are_whole(present))
    counts = count_bins(edges, values)
    return Distribution(edges=tuple(edges), labels=(*labels, MISSING), counts=tuple(counts))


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


def _range_labels(field: Field, edges: list[float], are_whole: bool) -> list[str]:
    """Whole numbers are named by the first and last that a range holds: "2 to 4" rather than "1.5 to 4.5"."""
    if not edges:
        return ["all"]
    ends = np.floor(edges) if are_whole else np.array(edges)
    step = 1 if are_whole else 0
    between = [_span(field, before + step, end) for before, end in pairwise(ends)]
    return [f"up to {label(field, ends[0])}", *between, f"over {label(field, ends[-1])}"]
