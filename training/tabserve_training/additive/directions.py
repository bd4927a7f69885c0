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
    """The likeliest at which no step goes the wrong way.

    Keeping one limit may break another, so each round adds the broken ones and starts again from the free fit.
    """
    coefficients = free = solver.coefficients
    limits = np.zeros((0, len(free)))
    for _ in range(_MOST_ROUNDS):
        tightest = _tightest_limits(solver, steps, coefficients)
        broken = tightest[tightest @ coefficients < -1e-6]
        if not len(broken):
            break
        limits = np.vstack([limits, broken])
        coefficients = _nearest_within(limits, free, solver.covariance)
    return coefficients


def _nearest_within(limits: Floats, free: Floats, covariance: Floats) -> Floats:
    """The likeliest coefficients at which `limits @ coefficients` is nowhere negative."""
    # The dual is a least-squares problem with positive unknowns: how hard each limit pushes.
    used = np.flatnonzero(limits.any(axis=0))
    root = np.linalg.cholesky(covariance[np.ix_(used, used)])
    whitened_limits = limits[:, used] @ root
    whitened_free = np.linalg.solve(root, free[used])
    pushes, _ = nnls(whitened_limits.T, -whitened_free, maxiter=50 * len(limits))
    nearest: Floats = free + covariance @ (pushes @ limits)
    return nearest


def _tightest_limits(solver: Solver, steps: Steps, coefficients: Floats) -> Floats:
    """`[limits, coefficients]`. Each step has two: in its variable's own table, and in all its tables together."""
    count = len(coefficients)
    alone = {position: np.zeros((len(own), count)) for position, own in steps.items()}
    together = {position: np.zeros_like(limits) for position, limits in alone.items()}
    for term, span in zip(solver.terms, solver.spans, strict=True):
        for axis, side in enumerate(term.sides):
            if own := steps.get(side.variable):
                least = _least_rises(term, axis, own, coefficients[span])
                together[side.variable][:, span] = least
                if len(term.sides) == 1:
                    alone[side.variable][:, span] = least
    return np.vstack([np.zeros((0, count)), *alone.values(), *together.values()])


def _least_rises(term: Term, axis: int, steps: list[Step], coefficients: Floats) -> Floats:
    """`[steps, coefficients]`: each step along one axis, at the place on the other where it now rises least."""
    side = term.sides[axis]
    by_cell = term.basis.reshape(*term.grid, -1)
    by_row = np.moveaxis(by_cell, axis, 0).reshape(side.size, -1, len(coefficients))
    rises = side.rises(by_row, steps)  # [steps, places, coefficients]
    places = (rises @ coefficients).argmin(axis=1)
    least: Floats = rises[np.arange(len(steps)), places]
    return least
