"""Keeping the direction of a monotone variable or a gap, whatever the other side of its two-way tables is."""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls

from tabserve.common.arrays import Floats
from tabserve_training.learners.rating.solver import Solver
from tabserve_training.learners.rating.terms import Step, Term, Variable

_MOST_ROUNDS = 20
_FAR = 25.0  # in units of chi-square
_TOLERANCE = 1e-6


def keep_directions(solver: Solver, variables: list[Variable]) -> None:
    """Moves the coefficients to the likeliest ones at which no step goes the wrong way."""
    free = solver.coefficients
    _project(solver, variables)
    moved = solver.coefficients - free
    distance = moved @ np.linalg.solve(solver.covariance, moved)
    # The likelihood was taken as quadratic around the free fit. From far away, that is worth doing again.
    if distance > _FAR:
        solver.step()
        _project(solver, variables)


def _project(solver: Solver, variables: list[Variable]) -> None:
    """Keeping one limit may break another, so each round adds the broken ones and starts again from the free fit."""
    free = solver.coefficients
    limits = np.zeros((0, len(free)))
    for _ in range(_MOST_ROUNDS):
        tightest = _tightest_limits(solver, variables)
        broken = tightest[tightest @ solver.coefficients < -_TOLERANCE]
        if not len(broken):
            return
        limits = np.vstack([limits, broken])
        solver.coefficients = _nearest_within(limits, free, solver.covariance)


def _nearest_within(limits: Floats, free: Floats, covariance: Floats) -> Floats:
    """The likeliest coefficients at which `limits @ coefficients` is nowhere negative."""
    # The dual is a least-squares problem with positive unknowns: how hard each limit pushes.
    root = np.linalg.cholesky(covariance)
    whitened_limits = limits @ root
    whitened_free = np.linalg.solve(root, free)
    pushes, _ = nnls(whitened_limits.T, -whitened_free, maxiter=50 * len(limits))
    nearest: Floats = free + covariance @ (pushes @ limits)
    return nearest


def _tightest_limits(solver: Solver, variables: list[Variable]) -> Floats:
    """`[limits, coefficients]`. Each step has two: in its variable's own table, and in all its tables together."""
    count = len(solver.coefficients)
    alone = [np.zeros((len(variable.steps), count)) for variable in variables]
    together = [np.zeros_like(limits) for limits in alone]
    for term, span in zip(solver.terms, solver.spans, strict=True):
        for axis, side in enumerate(term.sides):
            steps = variables[side.variable].steps
            if not steps:
                continue
            least = _least_rises(term, axis, steps, solver.coefficients[span])
            together[side.variable][:, span] = least
            if len(term.sides) == 1:
                alone[side.variable][:, span] = least
    return np.vstack([np.zeros((0, count)), *alone, *together])


def _least_rises(term: Term, axis: int, steps: list[Step], coefficients: Floats) -> Floats:
    """`[steps, coefficients]`: each step along one axis, at the place on the other where it now rises least."""
    side = term.sides[axis]
    by_cell = term.basis.reshape(*term.grid, -1)
    by_row = np.moveaxis(by_cell, axis, 0).reshape(side.size, -1, len(coefficients))
    rises = side.rises(by_row, steps)  # [steps, places, coefficients]
    places = (rises @ coefficients).argmin(axis=1)
    least: Floats = rises[np.arange(len(steps)), places]
    return least
