"""Keeping a few giant outcomes from deciding a fit, as actuaries cap large losses."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.figures import figure
from tabserve.families.log_link import relative_rates
from tabserve.families.outcomes import Outcomes
from tabserve_training.families.base import Objective
from tabserve_training.learners.linear.fitting import pilot_scores
from tabserve_training.samples.sample import Sample

_UNTOUCHED_SHARE = 0.99  # of the outcomes above zero
_FULL_ROW = 0.75  # the quantile of exposure up to which a row is one policy, whose claim is no smaller for a short term


def cap_large_losses(sample: Sample, outcomes: Outcomes, objective: Objective) -> Sample:
    """`outcomes` are the sample's own. Calibration later spreads what they lose over all rows, as a loading."""
    stated = objective.family.target.cap
    if not outcomes.y.any() or not (stated or objective.has_heavy_tail):
        return sample
    limits: Floats
    if stated:
        limits = stated * np.maximum(outcomes.exposure, 1)
        rule = f"{figure(stated)}, or that much for each year of a row of more than a year"
    else:
        limits = _limits_by_surprise(sample, outcomes, objective)
        rule = "a limit that follows each row's exposure and expected cost (--cap sets your own)"
    fitted = np.minimum(outcomes.y, limits)
    shares = np.divide(fitted, outcomes.y, out=np.ones(len(fitted)), where=outcomes.y > 0)
    targets = objective.normalise(sample.targets * shares, sample.weights)
    return replace(sample, targets=targets, notes=(*sample.notes, _note(outcomes, fitted, rule)))


def _limits_by_surprise(sample: Sample, outcomes: Outcomes, objective: Objective) -> Floats:
    """Against what a linear model expects of the row, so that a fleet, or a costly kind of risk, keeps its losses."""
    sizes = np.maximum(sample.weights / np.quantile(sample.weights, _FULL_ROW), 1)
    # In the units of `y`. A weight makes a row an average of that many, so it counts as exposure does.
    expected = relative_rates(pilot_scores(sample, objective)) * sizes / outcomes.weight
    surprises = outcomes.y / expected
    limits: Floats = expected * np.quantile(surprises[surprises > 0], _UNTOUCHED_SHARE)
    return limits


def _note(outcomes: Outcomes, fitted: Floats, rule: str) -> str:
    capped = np.count_nonzero(fitted < outcomes.y)
    if not capped:
        return f"No loss is above {rule}, so none was capped."
    kept = float(outcomes.weight @ fitted)
    excess = float(outcomes.weight @ outcomes.y) - kept
    return (
        f"Large losses: {capped:,} of {np.count_nonzero(outcomes.y):,} were fitted only up to {rule}. "
        f"Their excess, {figure(excess)}, is a loading of {excess / kept:.1%} on every answer."
    )
