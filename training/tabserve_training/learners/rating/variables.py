"""From the columns of a sample to the bins that tables are fitted on."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.features.control import CONTROL
from tabserve.learners.rating import Axis
from tabserve.tariffs.inputs import MISSING, RatedInput
from tabserve_training.learners.rating.edges import candidate_edges
from tabserve_training.learners.rating.terms import Step, Variable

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


def binned(rated: RatedInput, columns: Floats, weights: Floats, directions: Mapping[int, int], bands: int) -> Binned:
    """`directions` are by column, as a sample has them."""
    direction = directions.get(rated.column, 0)
    if rated.kind == "effect":
        direction, bands = 1, _RATED_GROUPS
    values = columns[:, rated.column]
    is_plain = np.ones(len(values), dtype=bool)
    for column, value in rated.codes.values():
        is_plain &= columns[:, column] != value

    is_ordered = rated.has_bands or bool(direction) or rated.source.ordered or rated.kind in ("month", "clock")
    edges: Floats
    if rated.source.flat and rated.levels:
        edges, is_ordered = np.zeros(0), False  # its levels are all read as one
    elif rated.levels:
        edges = np.unique(list(rated.levels.values()))[1:]
    elif is_plain.any():
        edges = candidate_edges(values[is_plain], weights[is_plain], bands)
    else:
        edges = np.zeros(0)
    if rated.is_date and not rated.source.has_time:
        edges = np.unique(np.ceil(edges))
    size = len(edges) + 1 + len(rated.codes)
    axis = Axis(column=rated.column, edges=edges.tolist(), marks=tuple(rated.codes.values()), rows=tuple(range(size)))
    bins = axis.rows_of(columns)

    centres = np.zeros(0)
    if rated.has_bands:
        counts = np.bincount(bins, minlength=size)
        centres = (np.bincount(bins, values, size) / np.maximum(counts, 1))[: len(edges) + 1]
    elif is_ordered:
        centres = np.arange(len(rated.source.categories) or len(rated.levels), dtype=float)
    apart = len(rated.codes) + (MISSING in rated.levels)
    gap_step = _gap_step(rated, edges, values[is_plain], directions)
    variable = Variable(bins, size, centres, direction, apart, may_pair=rated.kind != CONTROL, gap_step=gap_step)
    return Binned(rated, axis, variable)


def _gap_step(rated: RatedInput, edges: Floats, values: Floats, directions: Mapping[int, int]) -> Step | None:
    if MISSING not in rated.codes or not len(values):
        return None
    gap_column, _ = rated.codes[MISSING]
    if gap_column not in directions:
        return None
    median_bin = int(np.searchsorted(edges, np.median(values), side="right"))
    gap_bin = len(edges) + 1 + list(rated.codes).index(MISSING)
    return Step(median_bin, gap_bin, directions[gap_column])
