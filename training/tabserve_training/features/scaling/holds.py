"""How far a number is followed: past its hold, it counts as that value."""

from __future__ import annotations

import sys

import numpy as np

from tabserve.common.arrays import Floats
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
    if not is_price_or_decision(given.dataset.target.family):
        return None
    if column.kind == "value" and field.type in ("number", "integer") and not field.is_event:
        edges = _before_thin_tails(given, values) or edges
    if not column.direction:
        return edges
    low, high = edges
    return (low, _OPEN) if column.direction == _worse_way(given.dataset) else (-_OPEN, high)


def _before_thin_tails(given: FeatureInput, values: Floats) -> tuple[float, float] | None:
    """Each tail has too little exposure to expect ten events. None if only one value lies between them."""
    share = min(_TAIL_EVENTS / max(given.dataset.events, 1), _LARGEST_TAIL)
    weights = given.dataset.outcomes.take(given.rows).rate_weight
    low, high = np.quantile(values, (share, 1 - share), weights=weights, method="inverted_cdf")
    return (float(low), float(high)) if low < high else None


def _worse_way(dataset: Dataset) -> int:
    """1 if a higher score is a higher price or risk, and -1 if it is, say, a likelier approval."""
    family = dataset.family
    return -1 if isinstance(family, Binary) and family.adverse != POSITIVE else 1
