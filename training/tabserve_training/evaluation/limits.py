"""A share or a mean with its 95% confidence limits."""

from __future__ import annotations

import math
from statistics import NormalDist

from tabserve.common.arrays import Floats, Mask
from tabserve.common.figures import figure
from tabserve.common.summary_table import Cell
from tabserve.families import metrics

Z = NormalDist().inv_cdf(0.975)
"""Standard errors to either 95% confidence limit."""


def share_cell(hits: Floats | Mask, weight: Floats) -> Cell:
    """With Wilson's limits."""
    share = metrics.mean(hits, weight)
    pull = Z**2 / _effective_rows(weight)
    centre = (share + pull / 2) / (1 + pull)
    variance = pull * share * (1 - share)
    margin = math.sqrt(variance + pull**2 / 4) / (1 + pull)
    low = max(centre - margin, 0)
    high = centre + margin
    return Cell(f"{share:.1%}", f"{low:.1%} to {high:.1%}")


def mean_cell(values: Floats, weight: Floats) -> Cell:
    """With Student's limits."""
    mean = metrics.mean(values, weight)
    freedom = max(len(values) - 1, 1)
    pulls = weight * (values - mean) / weight.sum()
    standard_error = math.sqrt(pulls @ pulls * len(values) / freedom)
    margin = _student_quantile(freedom) * standard_error
    return Cell(figure(mean), f"{figure(mean - margin)} to {figure(mean + margin)}")


def _effective_rows(weight: Floats) -> float:
    return float(weight.sum() ** 2 / (weight @ weight))


def _student_quantile(freedom: int) -> float:
    """The Cornish-Fisher series, which is right to three digits from ten rows on."""
    first = (Z**3 + Z) / 4
    second = (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96
    return Z + first / freedom + second / freedom**2
