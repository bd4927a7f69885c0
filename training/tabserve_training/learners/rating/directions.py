"""Keeping a monotone variable's direction, whatever the other side of its two-way tables is."""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls

from tabserve.common.arrays import Floats
from tabserve_training.learners.rating.solver import Solver
from tabserve_training.learners.rating.terms import Variable

_MOST_ROUNDS = 20
_FAR = 25.0  # in units of chi-square
_TOLERANCE = 1e-6


def keep_directions(solver: Solver, variables: list[Variable]) -> None:
    """Moves the coefficients to the likeliest ones at which no step goes the wrong way."""
    free = solver.coefficients
    _project(solver, variables)
    moved = solver.coefficients - free
    # The likelihood was taken as quadratic around the free fit. From far away, that is worth doing again.
    if moved @ np.linalg.solve(solver.covariance, moved) > _FAR:
        solver.step()
        _project(solver, variables)


def _project(solver: Solver, variables: list[Variable]) -> None:
    free = solver.coefficients
    limits = np.zeros((0, len(free)))
    root = np.linalg.cholesky(solver.covariance)
    for _ in range(_MOST_ROUNDS):
        steps = _worst_steps(solver, variables)
        broken = steps[steps @ solver.coefficients < -_TOLERANCE]
        if not len(broken):
            return
        limits = np.vstack([limits, broken])
        # The dual of the nearest point that keeps the limits is a least-squares problem with positive unknowns.
        pushes = nnls((limits @ root).T, -np.linalg.solve(root, free), maxiter=50 * len(limits))[0]
        solver.coefficients = free + solver.covariance @ (pushes @ limits)


def _worst_steps(solver: Solver, variables: list[Variable]) -> Floats:
    """`[edges, coefficients]`: at each edge of a monotone variable, the step in its direction where that is least."""
    steps = {
        position: np.zeros((variable.ordered - 1, len(solver.coefficients)))
        for position, variable in enumerate(variables)
        if variable.direction and variable.ordered
    }
    alone = []
    for term, span in zip(solver.terms, solver.spans, strict=True):
        for axis, side in enumerate(term.sides):
            if side.variable not in steps:
                continue
            variable = variables[side.variable]
            by_row = np.moveaxis(term.basis.reshape(*term.grid, -1), axis, 0).reshape(side.size, -1, len(term.shapes))
            rises = variable.direction * np.diff(by_row[side.groups[: variable.ordered]], axis=0)
            least = (rises @ solver.coefficients[span]).argmin(axis=1)
            steps[side.variable][:, span] = rises[np.arange(len(rises)), least]
            if len(term.sides) == 1:
                alone.append(steps[side.variable].copy())
    return np.vstack([np.zeros((0, len(solver.coefficients))), *alone, *steps.values()])
