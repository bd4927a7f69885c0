"""The targets whose single answers must each be defended."""

from __future__ import annotations

from tabserve.families import FAMILIES
from tabserve.families.binary import Binary
from tabserve.families.log_link import Positive


def is_price_or_decision(family: str) -> bool:
    return issubclass(FAMILIES[family], (Binary, Positive))
