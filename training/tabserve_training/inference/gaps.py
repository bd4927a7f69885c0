"""Requiring a field whose gaps are too few to learn from, so that withholding it cannot pay."""

from __future__ import annotations

from typing import Any

import numpy as np

from tabserve.common.errors import listing
from tabserve_training.data.dataset import Dataset

_FEWEST_GAPS = 30
_FEWEST_EVENTS = 10


def require_rare_gaps(dataset: Dataset) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """The keys that say so for each field of a new spec, and notes for the user."""
    enough = max(_FEWEST_GAPS, _FEWEST_EVENTS * dataset.rows / dataset.events)
    gaps = np.isnan(dataset.values).sum(axis=0)
    rare = {field: count for field, count in zip(dataset.inputs, gaps, strict=True) if 0 < count < enough}
    if not rare:
        return {}, []
    counted = listing([f"'{field.column}' ({count:,})" for field, count in rare.items()], 40)
    note = (
        f"Required, since too few rows have a gap to learn what one means: {counted}. "
        "To accept gaps all the same, set optional = true in the spec."
    )
    return {field.name: {"optional": False} for field in rare}, [note]
