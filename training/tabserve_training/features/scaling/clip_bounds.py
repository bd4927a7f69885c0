"""How far a number is followed: past its clip bounds, it counts as that bound."""

from __future__ import annotations

import math
import sys

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.features.base import Column
from tabserve.fields.field import Field
from tabserve_training.families import objective_of
from tabserve_training.features.base import FeatureInput, Selected

_OPEN = sys.float_info.max  # JSON has no infinity


def clip_bounds(given: FeatureInput, column: Column, field: Field, values: Floats) -> tuple[float, float] | None:
    """They never keep a value from a band or a level that the spec names."""
    statements = given.dataset.statements
    name = f"{field.name}.days" if column.kind == "distance" else field.name
    bounds = _by_evidence(given, column, field, values)
    if bounds is None or any(row.words and row.input.levels for row in statements.rows_of(name)):
        return None
    edges = statements.edges_of(name)
    return (min(bounds[0], math.nextafter(edges[0], -math.inf)), max(bounds[1], edges[-1])) if edges else bounds


def _by_evidence(given: FeatureInput, column: Column, field: Field, values: Floats) -> tuple[float, float] | None:
    """A discount needs evidence, so only a trend toward worse answers goes on where the data runs out."""
    low, high = float(values.min()), float(values.max())
    worse_way = objective_of(given.dataset.family).worse_way
    if field.type == "date":
        return low, high
    if not worse_way:
        return None
    assert given.selected is not None
    if column.kind == "value" and field.type in ("number", "integer") and not field.is_event:
        rising = np.argsort(values)
        low, high = (float(values[_end_of_tail(given.selected, order)]) for order in (rising, rising[::-1]))
    if not column.direction:
        return low, high
    return (low, _OPEN) if column.direction == worse_way else (-_OPEN, high)


def _end_of_tail(selected: Selected, order: Indices) -> int:
    return int(order[selected.shares[order].cumsum().searchsorted(selected.thin_share)])
