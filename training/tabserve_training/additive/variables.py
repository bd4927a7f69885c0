"""From the columns of a sample to the bins that tables are fitted on."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.features.base import Layout
from tabserve.features.control import CONTROL
from tabserve.fields.field import Field
from tabserve.learners.rating import Axis
from tabserve.tariffs.inputs import MISSING, RatedInput, fitted_inputs
from tabserve_training.additive.edges import bands_for_each, candidate_edges
from tabserve_training.additive.terms import Step, Variable

_RATED_GROUPS = 6  # of a category with many levels, besides the thin ones at each end


@dataclass(frozen=True)
class Binned:
    input: RatedInput
    axis: Axis
    """Its rows are the variable's bins."""
    variable: Variable

    def grouped(self, groups: Indices) -> Axis:
        """The axis of a table whose row for each bin is in `groups`."""
        rows = groups[list(self.axis.rows)]
        bands, marked = np.split(rows, [len(self.axis.edges) + 1])
        changes = np.flatnonzero(np.diff(bands))
        kept = [bands[0], *bands[changes + 1], *marked]
        edges = np.array(self.axis.edges)[changes]
        return self.axis.model_copy(update={"edges": tuple(edges.tolist()), "rows": tuple(map(int, kept))})


class GivenEdges(NamedTuple):
    edges: Floats = np.zeros(0)
    is_complete: bool = False
    """Whether no other may be added."""


def binned_inputs(
    fields: Sequence[Field],
    layout: Layout,
    columns: Floats,
    weights: Floats,
    directions: Mapping[int, int],
    *,
    most_bands: int = sys.maxsize,
    thin_share: float = 0.0,
    given: Mapping[str, GivenEdges] | None = None,
) -> list[Binned]:
    """`directions` are by column, as a sample has them, and `given` by the input's name."""
    rated = fitted_inputs(fields, layout)
    bands = min(bands_for_each(sum(each.has_bands for each in rated)), most_bands)
    edges = [(given or {}).get(each.name, GivenEdges()) for each in rated]
    return [_binned(*own, columns, weights, directions, bands, thin_share) for own in zip(rated, edges, strict=True)]


def number_variable(values: Floats, bands: int, direction: int = 0) -> Variable:
    """For a number without gaps or codes, whose edges nobody reads."""
    scaled = (values / (np.ptp(values) or 1.0)).round(6)  # values that differ only by rounding are one
    distinct, positions, counts = np.unique(scaled, return_inverse=True, return_counts=True)
    bins = positions
    if len(distinct) > bands:
        middles = np.cumsum(counts) - counts / 2
        bins = np.unique((middles * bands / len(values)).astype(int), return_inverse=True)[1][positions]
    centres = np.bincount(bins, values) / np.bincount(bins)
    return Variable(bins, len(centres), centres, direction)


def _binned(
    rated: RatedInput,
    given: GivenEdges,
    columns: Floats,
    weights: Floats,
    directions: Mapping[int, int],
    bands: int,
    thin_share: float,
) -> Binned:
    direction = directions.get(rated.column, 0)
    if rated.kind == "effect":
        direction, bands = 1, _RATED_GROUPS
    values = columns[:, rated.column]
    is_plain = np.ones(len(values), dtype=bool)
    for column, value in rated.codes.values():
        is_plain &= columns[:, column] != value

    # Of many levels, those that the spec names have effects of their own, above all that are learned.
    named = len(given.edges) if rated.kind == "effect" else 0
    if named:
        is_plain &= values < given.edges[0]

    source = rated.source
    is_ordered = source.type == "flag" or source.ordered or rated.kind in ("month", "clock")
    edges: Floats = np.zeros(0)
    if source.flat and rated.levels:
        is_ordered = False  # its levels are all read as one
    elif rated.levels:
        edges = np.unique(list(rated.levels.values()))[1:]
    elif is_plain.any() and not given.is_complete:
        edges = candidate_edges(values[is_plain], weights[is_plain], bands, thin_share)
    if rated.is_date and not source.has_time:
        edges = np.ceil(edges)
    edges = np.union1d(edges, given.edges)
    size = len(edges) + 1 + len(rated.codes)
    axis = Axis(column=rated.column, edges=edges.tolist(), marks=tuple(rated.codes.values()), rows=tuple(range(size)))
    bins = axis.rows_of(columns)

    centres: Floats = np.zeros(0)
    if rated.has_bands:
        centres = _centres(bins, values, edges)[: len(edges) + 1 - named]
    elif is_ordered:
        centres = np.arange(len(source.categories) or len(rated.levels), dtype=float)
    apart = named + len(rated.codes) + (MISSING in rated.levels)
    gap_step = None
    if MISSING in rated.codes and is_plain.any():
        median_bin = int(np.searchsorted(edges, np.median(values[is_plain]), side="right"))
        gap_bin = len(edges) + 1 + list(rated.codes).index(MISSING)
        gap_step = Step(median_bin, gap_bin, directions.get(rated.codes[MISSING][0], 0))
    may_pair = rated.kind != CONTROL and not source.is_event
    return Binned(rated, axis, Variable(bins, size, centres, direction, apart, may_pair, gap_step))


def _centres(bins: Indices, values: Floats, edges: Floats) -> Floats:
    """Each band's mean. A given band may hold none of a fold's rows, and then has an edge of its own."""
    bands = len(edges) + 1
    counts = np.bincount(bins, minlength=bands)[:bands]
    means = np.bincount(bins, values, bands)[:bands] / np.maximum(counts, 1)
    return np.where(counts > 0, means, np.append(edges[:1], edges)) if len(edges) else means
