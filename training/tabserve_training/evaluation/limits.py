"""95% confidence limits. Every array is `[rows]`, and rows that share a number in `groups` count as one draw."""

from __future__ import annotations

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from tabserve.common.arrays import Floats, Indices, Mask
from tabserve.common.figures import figure
from tabserve.common.summary_table import Cell
from tabserve.families import metrics
from tabserve_training.data.groups import group_sums

Z = NormalDist().inv_cdf(0.975)
"""Standard errors to either 95% confidence limit."""


def share_cell(hits: Floats | Mask, weight: Floats, groups: Indices | None = None) -> Cell:
    """With Wilson's limits."""
    share = metrics.mean(hits, weight)
    pull = Z**2 / effective_rows(hits.astype(float), weight, groups)
    centre = (share + pull / 2) / (1 + pull)
    variance = pull * share * (1 - share)
    margin = math.sqrt(variance + pull**2 / 4) / (1 + pull)
    low = max(centre - margin, 0)
    high = centre + margin
    return Cell(f"{share:.1%}", f"{low:.1%} to {high:.1%}")


def mean_cell(
    values: Floats,
    weight: Floats,
    groups: Indices | None = None,
    variances: Floats | None = None,
    show: Callable[[float], str] = figure,
) -> Cell:
    """With Student's limits. They are no narrower than the rows' own `variances` imply, where those are known."""
    mean = metrics.mean(values, weight)
    pulls = group_sums(weight * (values - mean) / weight.sum(), groups)
    freedom = len(pulls) - 1
    if not freedom:
        return Cell(show(mean))
    standard_error = math.sqrt(pulls @ pulls * len(pulls) / freedom)
    if variances is not None:
        standard_error = max(standard_error, math.sqrt(np.square(weight) @ variances) / weight.sum())
    margin = student_quantile(freedom) * standard_error
    return Cell(show(mean), f"{show(mean - margin)} to {show(mean + margin)}")


def student_quantile(freedom: int) -> float:
    """The Cornish-Fisher series, which is right to three digits from ten rows on."""
    first = (Z**3 + Z) / 4
    second = (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96
    return Z + first / freedom + second / freedom**2


def effective_rows(hits: Floats, weight: Floats, groups: Indices | None) -> float:
    """How many independent rows of equal weight would give as sure a share."""
    total = weight.sum()
    if_independent = float(total**2 / (weight @ weight))
    if groups is None:
        return if_independent
    share = metrics.mean(hits, weight)
    pulls = group_sums(weight * (hits - share) / total, groups)
    if len(pulls) > 1 and 0 < share < 1 and pulls.any():
        return min(if_independent, float(share * (1 - share) / (pulls @ pulls)))
    sizes = group_sums(weight, groups)
    return float(total**2 / (sizes @ sizes))
