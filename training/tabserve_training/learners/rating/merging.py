"""Merging the rows of one-way tables where they hardly differ."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve_training.learners.rating.solver import Solver
from tabserve_training.learners.rating.terms import Side, Term, Variable

_GIVEN_UP = 0.004  # the share of what the tables explain that is spent on making them shorter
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
    curvatures = solver.response.derivatives(solver.scores())[1] / solver.dispersion
    informations = [np.bincount(term.cells, curvatures, term.size) + 1e-9 for term in solver.terms]
    effects = solver.effects()
    runs = {
        place: _runs(term.sides[0].variable, variables, solver.terms, effects[place], informations[place])
        for place, term in enumerate(solver.terms)
        if len(term.sides) == 1
    }
    scores = solver.scores()
    allowance = _GIVEN_UP * curvatures @ (scores - np.average(scores, weights=curvatures)) ** 2
    excess = 1 + sum(term.size for term in solver.terms) - most_cells
    cheapest = {place: own.costs().min(initial=np.inf) for place, own in runs.items()}
    while cheapest:
        place = min(cheapest, key=cheapest.__getitem__)
        if cheapest[place] == np.inf or (cheapest[place] > allowance and excess <= 0):
            break
        allowance -= cheapest[place]
        excess -= 1
        runs[place].merge(int(runs[place].costs().argmin()))
        cheapest[place] = runs[place].costs().min(initial=np.inf)

    terms = list(solver.terms)
    for place, own in runs.items():
        terms[place] = _merged(terms[place], own, informations[place])
    return terms


def _runs(position: int, variables: list[Variable], terms: list[Term], effects: Floats, information: Floats) -> _Runs:
    variable = variables[position]
    levels = variable.size - variable.apart
    bins: Indices = np.arange(variable.ordered)
    if not variable.ordered and levels > _MOST_SINGLE_LEVELS:
        bins = np.argsort(effects[:levels], kind="stable")
    barriers = np.zeros(max(len(bins) - 1, 0))
    if variable.direction:
        # Where a two-way table steps the wrong way, this one must be able to make up for it.
        for side in (side for term in terms if len(term.sides) == 2 for side in term.sides):
            if side.variable == position:
                barriers[np.diff(side.groups[bins]) != 0] = np.inf
    return _Runs([[each] for each in bins.tolist()], effects[bins], information[bins], barriers)


def _merged(term: Term, runs: _Runs, information: Floats) -> Term:
    firsts = np.arange(term.size)
    for members in runs.members:
        firsts[members] = min(members)
    groups = np.unique(firsts, return_inverse=True)[1]
    averaging = np.eye(groups.max() + 1)[groups].T * information
    basis = averaging @ term.basis / averaging.sum(axis=1, keepdims=True)
    return replace(term, sides=(Side(term.sides[0].variable, groups),), cells=groups[term.cells], basis=basis)
