"""Keeping a few giant outcomes from deciding a fit, as actuaries cap large losses."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.stats import rankdata

from tabserve.common.arrays import Floats, Indices
from tabserve.common.figures import figure
from tabserve.families.outcomes import Outcomes
from tabserve.store.plan import Choice
from tabserve_training.additive.response import Response
from tabserve_training.additive.solver import Solver
from tabserve_training.additive.terms import Variable
from tabserve_training.additive.variables import Binned, number_variable
from tabserve_training.data.dataset import Dataset
from tabserve_training.families import objective_of
from tabserve_training.families.gaussian import GaussianObjective
from tabserve_training.selection.information import FEW_EVENTS
from tabserve_training.selection.levels import period_variable

_CAPS = (0.9, 0.99)  # quantiles of the losses over their typical size: the lowest cap, and the usual one
_LARGEST_PART = 0.1  # of a level's losses, that one of them may be
_FULL_ROW = 0.75  # the quantile of exposure up to which a row is one policy, whose claim is no smaller for a short term


def cap_large_losses(dataset: Dataset, rows: Indices, inputs: list[Binned]) -> tuple[Outcomes, list[Choice]]:
    """The outcomes to fit. Calibration later spreads what they lose over all rows, as a loading."""
    outcomes = dataset.outcomes.take(rows)
    stated = dataset.target.cap
    losses = np.flatnonzero(outcomes.y > 0)
    if not len(losses) or not (stated or objective_of(dataset.family).has_heavy_tail):
        return outcomes, []
    limits = np.full(len(rows), np.inf)
    loadings = np.ones(len(rows))
    if stated:
        limits = stated * np.maximum(dataset.years[rows], 1)
        rule = f"{figure(stated)}, or that much for each year of a row of more than a year"
    else:
        levels = [each.variable.bins[losses] for each in inputs if not each.input.has_bands]
        variables = [_among(losses, each) for each in inputs]
        if dataset.periods:  # so that the limit rises with inflation
            variables.append(period_variable(dataset.periods, rows[losses]))
        typical = _typical_losses(dataset, rows, losses, variables)
        multiples, loadings[losses] = _caps(outcomes.y[losses] / typical, levels)
        limits[losses] = typical * multiples
        rule = "a limit that follows each row's typical loss, and is lower in thin levels (--cap sets your own)"
    fitted = np.minimum(outcomes.y, limits)
    value = figure(stated) if stated else "automatic"
    choice = Choice(
        kind="cap", subject="large losses", value=value, stated=bool(stated), evidence=_told(outcomes, fitted, rule)
    )
    return replace(outcomes, y=fitted * loadings), [choice]


def _among(losses: Indices, binned: Binned) -> Variable:
    """A level with few losses counts as the commonest, or they would set their own cap."""
    bins = binned.variable.bins[losses]
    counts = np.bincount(bins)
    is_thin = (counts[bins] < FEW_EVENTS) & (not binned.input.has_bands)
    return replace(binned.variable, bins=np.where(is_thin, counts.argmax(), bins))


def _typical_losses(dataset: Dataset, rows: Indices, losses: Indices, variables: list[Variable]) -> Floats:
    """By a pilot of their logarithms, which a few giants hardly move. So a costly kind of risk keeps its losses."""
    weights = dataset.outcomes.weight[rows]
    units = dataset.years[rows] * weights
    # A weight makes a row an average of that many, so it counts as exposure does.
    sizes = (np.maximum(units / np.quantile(units, _FULL_ROW), 1) / weights)[losses]
    logs = np.log(dataset.y[rows[losses]] / sizes)
    ones = np.ones(len(logs))
    (response,) = Response.each_of(GaussianObjective(dataset.family), logs, ones, None)
    size = number_variable(rankdata(units[losses]), bands=10)
    solver = Solver(response, [*variables, size])
    for _ in range(2):
        scores = solver.scores()
        highest = scores + np.quantile(response.targets - scores, _CAPS[0])
        solver.response = replace(response, targets=np.minimum(response.targets, highest))
        solver.fit()
    typical: Floats = sizes * np.exp(response.centre + response.unit * solver.scores())
    return typical


def _caps(surprises: Floats, levels: list[Indices]) -> tuple[Floats, Floats]:
    """Each loss's cap, as a multiple of its typical size, and the loading that makes up for a cap below the usual."""
    lowest, usual = np.quantile(surprises, _CAPS)
    ordered = np.sort(np.minimum(surprises, usual))
    fellows = np.full(len(surprises), len(surprises))  # the losses in each one's thinnest level
    for own in levels:
        fellows = np.minimum(fellows, np.bincount(own)[own])
    caps = np.clip(_LARGEST_PART * fellows * ordered.mean(), lowest, usual)
    # Without it a thin level would be cheap for being thin.
    totals_if_capped = np.cumsum(ordered) + ordered * np.arange(len(ordered))[::-1]
    return caps, ordered.sum() / np.interp(caps, ordered, totals_if_capped)


def _told(outcomes: Outcomes, fitted: Floats, rule: str) -> str:
    capped = np.count_nonzero(fitted < outcomes.y)
    if not capped:
        return f"No loss is above {rule}, so none was capped."
    kept = float(outcomes.weight @ fitted)
    excess = float(outcomes.weight @ outcomes.y) - kept
    return (
        f"Large losses: {capped:,} of {np.count_nonzero(outcomes.y):,} were fitted only up to {rule}. "
        f"Their excess, {figure(excess)}, is a loading of {excess / kept:.1%} on the answers."
    )
