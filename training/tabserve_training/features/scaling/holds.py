"""How far a number is followed: past its hold, it counts as that value."""

from __future__ import annotations

import sys

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.binary import POSITIVE, Binary
from tabserve.features.base import Column
from tabserve.fields.field import Field
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.target.stakes import is_price_or_decision
from tabserve_training.features.base import FeatureInput

_TAIL_EVENTS = 10
_LARGEST_TAIL = 0.02
_OPEN = sys.float_info.max  # JSON has no infinity


def hold_of(given: FeatureInput, column: Column, field: Field, values: Floats) -> tuple[float, float] | None:
    """A discount needs evidence, so only a trend toward worse answers goes on where the data runs out."""
    edges = float(values.min()), float(values.max())
    if field.type == "date":
        return edges
    dataset = given.dataset
    if not is_price_or_decision(dataset.target.family):
        return None
    # Where most rows have a cost, one may stand for thousands of claims.
    can_count_events = dataset.claims is not None or isinstance(dataset.family, Binary)
    if can_count_events and column.kind == "value" and field.type in ("number", "integer") and not field.is_event:
        edges = _before_thin_tails(given, values)
    if not column.direction:
        return edges
    low, high = edges
    return (low, _OPEN) if column.direction == _worse_way(dataset) else (-_OPEN, high)


def _before_thin_tails(given: FeatureInput, values: Floats) -> tuple[float, float]:
    """A tail is thin while it has under ten events, and too little exposure to expect ten."""
    outcomes = given.dataset.outcomes.take(given.rows)
    events = outcomes.weight * given.dataset.has_event[given.rows]
    expected = outcomes.rate_weight * events.sum() / outcomes.rate_weight.sum()
    enough = min(_TAIL_EVENTS, _LARGEST_TAIL * events.sum())

    def end_of_tail(order: Indices) -> float:
        evidence = np.maximum(events[order].cumsum(), expected[order].cumsum())
        return float(values[order[evidence.searchsorted(enough)]])

    rising = np.argsort(values)
    return end_of_tail(rising), end_of_tail(rising[::-1])


def _worse_way(dataset: Dataset) -> int:
    """1 if a higher score is a higher price or risk, and -1 if it is, say, a likelier approval."""
    family = dataset.family
    return -1 if isinstance(family, Binary) and family.adverse != POSITIVE else 1
