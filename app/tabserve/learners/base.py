"""What every learner provides."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Protocol

from tabserve.common.arrays import Floats, Tensors


class Learner(Protocol):
    cost: int
    """About how many multiply-adds one row takes, from which the server judges what may hold up its loop."""

    def __init__(self, settings: Mapping[str, Any], tensors: Tensors) -> None:
        """Raises `KeyError`, `IndexError` or `ValueError` where the two do not fit together."""

    def __call__(self, columns: Floats) -> Floats:
        """From encoded columns `[rows, columns]` to a new array of the family's scores, `[rows, scores]`."""
