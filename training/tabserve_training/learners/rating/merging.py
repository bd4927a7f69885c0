"""Merging the rows of tables where they hardly differ."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve_training.additive.solver import Solver
from tabserve_training.additive.terms import Side, Term, Variable, cells_of

_GIVEN_UP = 0.004  # of what the tables explain: spent on shorter one-way tables, and half as much on two-way ones
_MOST_SINGLE_LEVELS = 12  # a category with more has them grouped


@dataclass
class _Runs:
    """One table's bins that may merge, in order, as runs of neighbours."""

    members: list[list[int]]
    effects: Floats
    information: Floats
    barriers: Floats
    """Between each two runs: infinite where they must stay apart, and else 0."""

    def costs(self) -> Floats:
        """What merging each two neighbours would lose, in units of chi-square."""
        left, right = self.information[:-1], self.information[1:]
        costs: Floats = left * right / (left + right) * np.diff(self.effects) ** 2 + self.barriers
        return costs

    def merge(self, place: int) -> None:
        both = slice(place, place + 2)
        self.effects[place] = np.average(self.effects[both], weights=self.information[both])
        self.information[place] = self.information[both].sum()
        self.members[place] += self.members.pop(place + 1)
        self.effects = np.delete(self.effects, place + 1)
        self.information = np.delete(self.information, place + 1)
        self.barriers = np.delete(self.barriers, place)


def merged_terms(solver: Solver, variables: list[Variable], most_cells: int) -> list[Term]:
    """The solver's terms, with the same coefficients. A merged row has the average of its bins."""
    scores = solver.scores()
    curvatures = solver.derivatives(scores)[1]
    allowance = float(_GIVEN_UP * curvatures @ (scores - np.average(scores, weights=curvatures)) ** 2)
    informations = [np.bincount(term.cells, curvatures, term.size) + 1e-9 for term in solver.terms]
    effects = solver.effects()

    terms = list(solver.terms)
    paired = [place for place, term in enumerate(terms) if len(term.sides) == 2]
    for place in (place for place in paired if terms[place].may_merge):
        coefficients = solver.coefficients[solver.spans[place]]
        terms[place] = _shortened(terms[place], variables, coefficients, curvatures, allowance / 2 / len(paired))
    runs = {
        place: _runs(term.sides[0].variable, variables, terms, effects[place], informations[place])
        for place, term in enumerate(terms)
        if place not in paired
    }
    excess = 1 + sum(term.size for term in terms) - most_cells
    excess -= sum(len(bins) - 1 for variable in variables for bins in variable.held)
    for place, own in runs.items():
        # Levels have no neighbours to lean on, so those that the rows cannot tell apart share a factor.
        while not variables[terms[place].sides[0].variable].ordered and own.costs().min(initial=np.inf) < 1:
            own.merge(int(own.costs().argmin()))
            excess -= 1
    cheapest = {place: own.costs().min(initial=np.inf) for place, own in runs.items()}
    while cheapest:
        place = min(cheapest, key=cheapest.__getitem__)
        if cheapest[place] == np.inf or (cheapest[place] > allowance and excess <= 0):
            break
        allowance -= cheapest[place]
        excess -= 1
        runs[place].merge(int(runs[place].costs().argmin()))
        cheapest[place] = runs[place].costs().min(initial=np.inf)

    for place, own in runs.items():
        terms[place] = _merged(terms[place], own, variables[terms[place].sides[0].variable], informations[place])
    return terms


def _shortened(
    term: Term, variables: list[Variable], coefficients: Floats, curvatures: Floats, allowance: float
) -> Term:
    """A two-way table with its most alike rows or columns merged, while that loses no more than `allowance`."""
    information = np.bincount(term.cells, curvatures, term.size).reshape(term.grid) + 1e-9
    basis = term.basis.reshape(*term.grid, -1)
    sides = list(term.sides)
    while True:
        options = []
        for axis, side in enumerate(sides):
            effects, weights = (np.moveaxis(each, axis, 0) for each in (basis @ coefficients, information))
            for first, second in _mergeable(side, variables[side.variable]):
                shared = weights[first] * weights[second] / (weights[first] + weights[second])
                options.append((float(shared @ (effects[first] - effects[second]) ** 2), axis, first, second))
        if not options or min(options)[0] > allowance:
            break
        cost, axis, first, second = min(options)
        allowance -= cost
        rows = np.arange(sides[axis].size)
        rows = np.where(rows == second, first, rows - (rows > second))
        summing = np.eye(rows.max() + 1)[rows].T
        averaging = summing * information.sum(axis=1 - axis)
        averaging /= averaging.sum(axis=1, keepdims=True)
        basis = np.moveaxis(np.tensordot(averaging, basis, (1, axis)), 0, axis)
        information = np.moveaxis(np.tensordot(summing, information, (1, axis)), 0, axis)
        sides[axis] = Side(sides[axis].variable, rows[sides[axis].groups])
    cells = cells_of(tuple(sides), variables)
    return replace(term, sides=tuple(sides), cells=cells, basis=basis.reshape(information.size, -1))


def _mergeable(side: Side, variable: Variable) -> Iterable[tuple[int, int]]:
    """Neighbouring bands, or any two groups of levels. A side keeps at least two rows."""
    if side.size <= 2:
        return ()
    if variable.ordered:
        return pairwise(range(side.groups[variable.ordered - 1] + 1))
    return combinations(range(side.size), 2)


def _runs(position: int, variables: list[Variable], terms: list[Term], effects: Floats, information: Floats) -> _Runs:
    variable = variables[position]
    levels = variable.size - variable.apart
    bins: Indices = np.arange(variable.ordered)
    if not variable.ordered and levels > _MOST_SINGLE_LEVELS:
        bins = np.argsort(effects[:levels], kind="stable")
    is_held = np.isin(bins, np.concatenate([[], *variable.held]))
    bins = bins[~is_held]
    barriers = np.zeros(max(len(bins) - 1, 0))
    if variable.ordered:
        barriers[np.diff(bins) > 1] = np.inf
    if variable.direction:
        # Where a two-way table steps the wrong way, this one must be able to make up for it.
        for side in (side for term in terms if len(term.sides) == 2 for side in term.sides):
            if side.variable == position:
                barriers[np.diff(side.groups[bins]) != 0] = np.inf
    return _Runs([[each] for each in bins.tolist()], effects[bins], information[bins], barriers)


def _merged(term: Term, runs: _Runs, variable: Variable, information: Floats) -> Term:
    firsts = np.arange(term.size)
    for members in (*runs.members, *(bins.tolist() for bins in variable.held)):
        firsts[members] = min(members)
    groups = np.unique(firsts, return_inverse=True)[1]
    averaging = np.eye(groups.max() + 1)[groups].T * information
    basis = averaging @ term.basis / averaging.sum(axis=1, keepdims=True)
    return replace(term, sides=(Side(term.sides[0].variable, groups),), cells=groups[term.cells], basis=basis)
