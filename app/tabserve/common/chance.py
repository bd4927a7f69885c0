"""Telling a gain from luck."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats


def beyond_chance(gains: Floats, standard_errors: float) -> bool:
    """`gains` has one entry for each independent unit, such as a row or a group of rows."""
    standard_error = gains.std() / np.sqrt(len(gains))
    return bool(gains.mean() > standard_errors * standard_error)
