"""Figures over values of which some are not known."""

from __future__ import annotations

import numpy as np

from tabserve.common.arrays import Floats, Mask
from tabserve.common.figures import amount
from tabserve.common.summary_table import Cell
from tabserve_training.evaluation.limits import share_cell

NOTHING = "–"


def known(values: Floats) -> Floats:
    found: Floats = values[~np.isnan(values)]
    return found


def known_mean(values: Floats) -> float | None:
    found = known(values)
    return float(found.mean()) if len(found) else None


def mean_text(values: Floats) -> str:
    mean = known_mean(values)
    return NOTHING if mean is None else amount(mean)


def share(hits: Floats | Mask) -> Cell:
    found = known(hits.astype(float))
    return share_cell(found, np.ones(len(found))) if len(found) else Cell(NOTHING)
