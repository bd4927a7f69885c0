"""Statistics and bins of a column. None of them shows a single row."""

from __future__ import annotations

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


@dataclass(frozen=True)
class Summary:
    field: Field
    missing: int
    statistics: dict[str, str]
    bars: list[tuple[str, int]]

    @property
    def is_categorical(self) -> bool:
        return self.field.type in ("category", "flag")


def label(field: Field, value: float) -> str:
    if field.type in ("number", "integer"):
        return str(int(value)) if value == int(value) and abs(value) < 10_000 else figure(value)
    shown = field.show(np.floor(value))
    return str(shown).lower() if field.type == "flag" else str(shown)


def summarise(field: Field, values: Floats) -> Summary:
    present = values[~np.isnan(values)]
    missing = len(values) - len(present)
    if not len(present):
        return Summary(field, missing, {}, [])
    if field.type in ("category", "flag"):
        codes, counts = np.unique(present, return_counts=True)
        bars = [(label(field, codes[i]), int(counts[i])) for i in np.argsort(-counts, kind="stable")]
        if len(bars) > _SHOWN_CATEGORIES:
            rest = bars[_SHOWN_CATEGORIES - 1 :]
            bars[_SHOWN_CATEGORIES - 1 :] = [(f"{len(rest)} more", sum(count for _, count in rest))]
        return Summary(field, missing, {"values": str(len(codes))}, bars)
    statistics = {"min": present.min(), "median": np.median(present), "max": present.max()}
    if field.type != "date":
        statistics |= {"mean": present.mean(), "sd": present.std()}
    # The outermost hundredths go into the end bars, so that an outlier does not flatten the picture.
    low, high = np.quantile(present, (0.01, 0.99))
    bins = max(3, min(_HISTOGRAM_BINS, len(present) // 10, len(np.unique(present))))
    edges = np.linspace(low, high, bins + 1)
    bars = [
        (f"{label(field, start)} to {label(field, end)}", count)
        for (start, end), count in zip(pairwise(edges), count_bins(edges[1:-1].tolist(), present), strict=False)
    ]
    return Summary(field, missing, {name: label(field, value) for name, value in statistics.items()}, bars)


def distribution(field: Field, values: Floats, most_bins: int = 10) -> Distribution:
    """Bins that hold about equal numbers of rows, or one bin a category."""
    if field.type in ("category", "flag"):
        labels = ["false", "true"] if field.type == "flag" else [*(c.label for c in field.categories), OTHER]
        edges = [position + 0.5 for position in range(len(labels) - 1)]
    else:
        present = values[~np.isnan(values)]
        bins = max(2, min(most_bins, len(present) // 20))
        # Halfway between two values, so that a value sent in single precision stays in its bin.
        distinct = np.unique(present)
        cuts = np.unique(distinct.searchsorted(np.quantile(present, np.arange(1, bins) / bins, method="lower")))
        cuts = np.unique(np.minimum(cuts, len(distinct) - 2)) if len(distinct) > 1 else cuts[:0]
        edges = ((distinct[cuts] + distinct[cuts + 1]) / 2).tolist()
        ends = [label(field, edge) for edge in edges]
        between = [f"{start} to {end}" for start, end in pairwise(ends)]
        labels = [f"up to {ends[0]}", *between, f"over {ends[-1]}"] if ends else ["all"]
    return Distribution(edges=tuple(edges), labels=(*labels, "(missing)"), counts=tuple(count_bins(edges, values)))
