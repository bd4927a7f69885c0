"""Keeping the direction of a monotone variable or a gap, whatever the other side of its two-way tables is."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.optimize import nnls

from tabserve.common.arrays import Floats
from tabserve_training.additive.solver import Solver
from tabserve_training.additive.terms import Step, Term, Variable

Steps = Mapping[int, list[Step]]
"""For some variables, the steps that may go only one way."""

_MOST_ROUNDS = 20
_LEAST_MISS = 1e-6


class Infeasible(Exception):
    """No coefficients keep all the limits. Only fixed cells and bounded moves can bring that about."""


def keep_directions(solver: Solver, variables: list[Variable], credits: Mapping[int, float]) -> None:
    """`credits` are by place. A term with one below 1 is served at that share of its fitted size."""
    steps = {position: variable.steps for position, variable in enumerate(variables)}
    directed = directed_coefficients(solver, steps)
    if directed is not solver.coefficients:
        # The likelihood was taken as quadratic around the free fit, so that is done again from here.
        solver.coefficients = directed
        solver.step()
    for place, credit in credits.items():
        if credit < 1:
            solver.coefficients = credit * solver.coefficients + (1 - credit) * solver.without(solver.spans[place])
    solver.coefficients = directed_coefficients(solver, steps)


def directed_coefficients(solver: Solver, steps: Steps) -> Floats:
    """The likeliest at which no step goes the wrong way, and no cell is beyond its reach.

    Keeping one limit may break another, so each round adds the broken ones and starts again from the free fit.
    A limit has an entry for each coefficient and then a constant, and holds where they add up to at least zero.
    """
    coefficients = free = solver.coefficients
    limits = np.zeros((0, len(free) + 1))
    reaches = _reaches(solver)
    for _ in range(_MOST_ROUNDS):
        tightest = np.vstack([reaches, _tightest_limits(solver, steps, coefficients)])
        broken = tightest[tightest @ np.append(coefficients, 1) < -1e-6]
        if not len(broken):
            break
        limits = np.vstack([limits, broken])
        coefficients = _nearest_within(limits, free, solver.covariance)
    return coefficients


def _nearest_within(limits: Floats, free: Floats, covariance: Floats) -> Floats:
    """The likeliest coefficients that keep the limits, by Lawson and Hanson's least-distance programming."""
    slopes, shortfalls = limits[:, :-1], -limits @ np.append(free, 1)
    used = np.flatnonzero(slopes.any(axis=0))
    whitened = slopes[:, used] @ np.linalg.cholesky(covariance[np.ix_(used, used)])
    spreads = np.linalg.norm(whitened, axis=1)
    if (shortfalls[spreads == 0] > 0).any():
        raise Infeasible
    distances = shortfalls / spreads
    farthest = distances.max()
    system = np.vstack([whitened.T / spreads, distances / farthest])
    pushes, miss = nnls(system, np.append(np.zeros(len(used)), 1), maxiter=50 * len(limits))
    if miss < _LEAST_MISS:
        raise Infeasible
    nearest: Floats = free + covariance @ (pushes / spreads @ slopes) * farthest / miss**2
    return nearest


def _reaches(solver: Solver) -> Floats:
    limits = [np.zeros((0, len(solver.coefficients) + 1))]
    for term, span in zip(solver.terms, solver.spans, strict=True):
        if term.held is None:
            continue
        moves = term.basis - term.basis[term.held.base]
        for sign, reach in zip((1, -1), term.held.reach, strict=True):
            own = np.zeros((np.isfinite(reach).sum(), limits[0].shape[1]))
            own[:, span] = sign * moves[np.isfinite(reach)]
            own[:, -1] = -sign * reach[np.isfinite(reach)]
            limits.append(own)
    return np.vstack(limits)


def _tightest_limits(solver: Solver, steps: Steps, coefficients: Floats) -> Floats:
    """Each step has two: in its variable's own table, and in all its tables together."""
    count = len(coefficients) + 1
    alone = {position: np.zeros((len(own), count)) for position, own in steps.items()}
    together = {position: np.zeros_like(limits) for position, limits in alone.items()}
    for term, span in zip(solver.terms, solver.spans, strict=True):
        for axis, side in enumerate(term.sides):
            if own := steps.get(side.variable):
                entries = np.r_[span, -1]
                least = _least_rises(term, axis, own, np.append(coefficients[span], 1))
                together[side.variable][:, entries] += least
                if len(term.sides) == 1:
                    alone[side.variable][:, entries] = least
    return np.vstack([np.zeros((0, count)), *alone.values(), *together.values()])


def _least_rises(term: Term, axis: int, steps: list[Step], coefficients: Floats) -> Floats:
    """`[steps, coefficients]`: each step along one axis, at the place on the other where it now rises least."""
    side = term.sides[axis]
    by_cell = np.column_stack([term.basis, term.offsets]).reshape(*term.grid, -1)
    by_row = np.moveaxis(by_cell, axis, 0).reshape(side.size, -1, len(coefficients))
    rises = side.rises(by_row, steps)  # [steps, places, coefficients]
    places = (rises @ coefficients).argmin(axis=1)
    least: Floats = rises[np.arange(len(steps)), places]
    return least
