"""Choosing which tables a model has, and fitting them."""

from __future__ import annotations

from itertools import combinations

import numpy as np

from tabserve.common.arrays import Floats
from tabserve_training.learners.rating.directions import keep_directions
from tabserve_training.learners.rating.pairs import best_cuts
from tabserve_training.learners.rating.solver import Response, Solver
from tabserve_training.learners.rating.terms import Term, Variable, one_way, two_way

_LEAST_EVIDENCE = 0.0
_LEAST_PAIR_GAIN = 5.0  # in units of chi-square, after the costs of choosing its cuts
_MOST_PAIRED = 12
_MOST_COEFFICIENTS = 1500  # a step's time grows with their cube


def fit_tables(variables: list[Variable], response: Response, most_pairs: int, pair_cells: int) -> Solver:
    solver = Solver(response)
    for term in _promising(variables, response):
        solver.add(term)
    solver.fit()
    _add_pairs(solver, variables, most_pairs, pair_cells)
    _remove_idle(solver)
    solver.fit()
    keep_directions(solver, variables)
    return solver


def _promising(variables: list[Variable], response: Response) -> list[Term]:
    """A table for each variable that varies. Of very many, those that explain most on their own."""
    varied = [position for position, variable in enumerate(variables) if np.ptp(variable.bins)]
    terms = [one_way(position, variables[position], response.weights) for position in varied]
    slopes, curvatures = response.derivatives(np.full(len(response.targets), response.constant()))
    noise = slopes @ slopes / curvatures.sum()

    def promise(term: Term) -> float:
        sizes = np.bincount(term.cells, curvatures)
        explained = np.bincount(term.cells, slopes)[sizes > 0] ** 2 / sizes[sizes > 0]
        return float((explained - noise).sum())

    ranked = np.argsort([-promise(term) for term in terms], kind="stable")
    used = np.cumsum([len(terms[place].shapes) for place in ranked])
    return [terms[place] for place in sorted(ranked[used <= _MOST_COEFFICIENTS])]


def _remove_idle(solver: Solver) -> None:
    """One at a time, since of two fields that say the same, each is idle beside the other."""
    while True:
        paired = {side.variable for term in solver.terms if len(term.sides) == 2 for side in term.sides}
        evidence = {
            place: solver.evidence(span)
            for place, (term, span) in enumerate(zip(solver.terms, solver.spans, strict=True))
            if len(term.sides) == 2 or term.sides[0].variable not in paired
        }
        if min(evidence.values(), default=np.inf) > _LEAST_EVIDENCE:
            return
        solver.remove(min(evidence, key=evidence.__getitem__))


def _add_pairs(solver: Solver, variables: list[Variable], most: int, cells: int) -> None:
    weights = solver.response.weights
    spreads = [weights @ effects[term.cells] ** 2 for term, effects in zip(solver.terms, solver.effects(), strict=True)]
    strongest = sorted(np.argsort(spreads)[::-1][:_MOST_PAIRED])
    paired = [solver.terms[place].sides[0].variable for place in strongest]
    paired = [position for position in paired if variables[position].may_pair]
    # A pair's gain seldom grows as others are added, so only the best so far is measured again.
    gains = dict.fromkeys(combinations(paired, 2), np.inf)
    added = 0
    slopes, curvatures = _residuals(solver)
    fresh = {}
    while gains and added < most:
        best = max(gains, key=gains.__getitem__)
        if gains[best] < _LEAST_PAIR_GAIN:
            return
        if best not in fresh:
            fresh[best] = best_cuts(best, variables, slopes, curvatures)
            gains[best] = fresh[best].gain
            continue
        del gains[best]
        if fresh[best].size > cells:
            continue
        cells -= fresh[best].size
        solver.add(two_way(fresh[best].sides, variables, weights))
        solver.fit()
        added += 1
        slopes, curvatures = _residuals(solver)
        fresh.clear()


def _residuals(solver: Solver) -> tuple[Floats, Floats]:
    slopes, curvatures = solver.response.derivatives(solver.scores())
    return slopes / solver.dispersion, curvatures / solver.dispersion
