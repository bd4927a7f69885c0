"""What multiplies an answer after the learners: the exposure in years, an offset and a trend."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.families.base import Link
from tabserve.families.shape import Columns


def product(factors: Mapping[str, Floats]) -> Floats:
    """`[rows]`, of at least one factor."""
    joint: Floats = np.prod(list(factors.values()), axis=0)
    return joint


def answer_columns(link: Link, raw_scores: Floats, years: Floats | None, factors: Mapping[str, Floats]) -> Columns:
    """A factor counts as that much more exposure, but unlike exposure it is part of the rate."""
    if not factors:
        return link.columns(raw_scores, years)
    factor = product(factors)
    columns = link.columns(raw_scores, factor if years is None else factor * years)
    rate = columns.pop("rate") * factor
    return columns if years is None else columns | {"rate": rate}
