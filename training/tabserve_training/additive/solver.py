"""Fitting all tables at once by Newton's method, with each one's smoothness estimated from the data.

The coefficients have normal priors, whose variances maximise the marginal likelihood (MacKay's updates). No row is
held out and nothing is drawn at random, so the same rows always give the same tables.
"""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from tabserve.common.arrays import Floats, Indices
from tabserve_training.additive.curvature import curvature_matrix
from tabserve_training.additive.response import Response
from tabserve_training.additive.terms import Shape, Term, Variable, one_way
from tabserve_training.families.base import Diverged

USUAL_VARIANCE = 0.05  # of an effect, before the rows have had their say
_TAILS = 3.0  # degrees of freedom of a coefficient's prior: few allow a sharp step in a smooth curve
_FLAT_VARIANCE = 1e4
_SETTLING_UPDATES = 10
_FULL_EVIDENCE = 1.5
_LONGEST_STEP = 3.0
_MOST_STEPS = 25
_STALE_MOVE = 0.3  # of any score, after which the curvature is measured again
_MOST_COEFFICIENTS = 800  # a step's time grows with their cube
_ALL = slice(None)


class _Curvature(NamedTuple):
    matrix: Floats
    """Before dividing by the dispersion."""
    scores: Floats
    """Those at which it was measured."""


class Solver:
    """The first coefficient is the intercept, and each term's follow in order."""

    def __init__(self, response: Response, variables: list[Variable]) -> None:
        """Fits a table for each variable."""
        self.response = response
        self._kept = {position for position, variable in enumerate(variables) if variable.is_kept}
        self.terms: list[Term] = []
        self.coefficients = np.array([response.constant()])
        self.variances = np.array([_FLAT_VARIANCE])
        self.covariance: Floats = np.zeros((1, 1))
        self.dispersion = 1.0
        self._freedom = 1.0
        self._is_penalised = True
        self._table_variances = self.variances
        self._shape_variances = np.full(len(Shape), USUAL_VARIANCE)
        self._measured: _Curvature | None = None
        self.add(_promising(variables, response))

    @property
    def spans(self) -> list[slice]:
        ends = np.cumsum([1, *(len(term.shapes) for term in self.terms)])
        return [slice(start, end) for start, end in pairwise(ends)]

    @property
    def one_way(self) -> dict[int, int]:
        """The place of each variable's own term."""
        return {term.sides[0].variable: place for place, term in enumerate(self.terms) if len(term.sides) == 1}

    def add(self, terms: list[Term]) -> None:
        """And fits again."""
        self._measured = None
        for term in terms:
            self.terms.append(term)
            self.coefficients = np.append(self.coefficients, np.zeros(len(term.shapes)))
            self.variances = np.append(self.variances, self._shape_variances[term.shapes])
            self._table_variances = np.append(self._table_variances, self._shape_variances[term.shapes])
        self.fit()

    def refit(self, terms: list[Term], response: Response, *, is_penalised: bool) -> None:
        """To convergence, with these terms in the place of its own."""
        self.terms, self.response, self._is_penalised = terms, response, is_penalised
        self._measured = None
        for term, span in zip(terms, self.spans, strict=True):
            if term.held and term.held.is_start:
                self.coefficients[span] = 0
        self.coefficients[0] -= np.average(self.scores(), weights=response.weights) - response.constant()
        if not is_penalised:
            self.variances = np.full(len(self.variances), _FLAT_VARIANCE)
        self.fit(_SETTLING_UPDATES)

    def take(self, rows: Indices) -> Solver:
        """For these rows alone. It starts from this one's fit."""
        other = copy(self)
        other.response = self.response.take(rows)
        other.terms = [replace(term, cells=term.cells[rows]) for term in self.terms]
        other._measured = None
        return other

    def without_each(self, folds: list[Indices]) -> list[Solver]:
        """For each of the folds, which together have every row: one step from this fit toward that of the others.

        Only the coefficients and their covariance are each one's own, so it cannot be fitted further.
        """
        scores = self.scores()
        parts = []
        for held in folds:
            fold = self.take(held)
            slopes, curvatures = fold.derivatives(scores[held])
            parts.append((curvature_matrix(fold.terms, curvatures), fold._gradient(slopes)))
        solvers = []
        for left_out in range(len(folds)):
            others = parts[:left_out] + parts[left_out + 1 :]
            information = sum((matrix for matrix, _ in others), np.zeros_like(self.covariance))
            pull = sum((gradient for _, gradient in others), information @ self.coefficients)
            other = copy(self)
            other.terms, other._measured = list(self.terms), None
            other.coefficients, root = other._solve(information, pull)
            other.covariance = _inverse(root)
            solvers.append(other)
        return solvers

    def effects(self, coefficients: Floats | None = None) -> list[Floats]:
        """Each term's cells."""
        chosen = self.coefficients if coefficients is None else coefficients
        return [term.basis @ chosen[span] + term.offsets for term, span in zip(self.terms, self.spans, strict=True)]

    def scores(self, coefficients: Floats | None = None, rows: Indices | slice = _ALL) -> Floats:
        chosen = self.coefficients if coefficients is None else coefficients
        scores = np.full(len(self.response.targets[rows]), chosen[0])
        for term, effects in zip(self.terms, self.effects(chosen), strict=True):
            scores += effects.take(term.cells[rows])
        return scores

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The log likelihood's slope and curvature for each row."""
        slopes, curvatures = self.response.derivatives(scores)
        return slopes / self.dispersion, curvatures / self.dispersion

    def fit(self, updates: int = 2) -> None:
        """`updates` are those of the variances at each step."""
        scores = self.scores()
        for _ in range(_MOST_STEPS):
            slopes, curvatures = self.response.derivatives(scores)
            self._estimate_dispersion(slopes, curvatures)
            information, pull = self._quadratic(scores, slopes, curvatures)
            for _ in range(updates if self._is_penalised else 0):
                self._update_variances(information, pull)
            best, root = self._solve(information, pull)
            step = best - self.coefficients

            change = self.scores(self.coefficients + step) - scores
            share = _LONGEST_STEP / max(np.abs(change).max(), _LONGEST_STEP)
            self.coefficients = self.coefficients + share * step
            scores += share * change
            settled = np.sqrt(self._freedom) / 2 if self._is_penalised else 1e-6  # far less than the fit's own error
            if step @ information @ step < settled:
                break
        self.covariance = _inverse(root)

    def step(self) -> None:
        """One whole step of Newton's method, with the variances as they are."""
        scores = self.scores()
        self.coefficients, root = self._solve(*self._quadratic(scores, *self.response.derivatives(scores)))
        self.covariance = _inverse(root)

    def remove_idle(self, *, weighs_odds: bool = False) -> dict[int, float]:
        """Tables that shrinkage has emptied. Gives the credit of those that stay, by their place.

        About one field of noise in four has some evidence by luck. With `weighs_odds`, where most fields prove idle,
        a table must also overcome the odds against it that this share gives (Scott and Berger 2010).
        """
        tried = len(self.one_way)
        credits = self._remove_up_to(0.0)
        if weighs_odds:
            useful = len(self.one_way) - sum(1 - credit for credit in credits.values())
            log_odds_against = np.log((tried - useful + 1) / (useful + 1))
            credits = self._remove_up_to(max(log_odds_against, 0.0))
        self.fit()
        return credits

    def _remove_up_to(self, bar: float) -> dict[int, float]:
        """Of evidence. One at a time: of two that say the same, each is idle beside the other.

        A credit rises from 0 at the bar, so that no table comes in with a step.
        """
        kept = self._kept | {side.variable for term in self.terms if len(term.sides) == 2 for side in term.sides}
        while True:
            evidence = self._evidence([place for own, place in self.one_way.items() if own not in kept])
            if min(evidence.values(), default=np.inf) > bar:
                return {place: min((own - bar) / _FULL_EVIDENCE, 1.0) for place, own in sorted(evidence.items())}
            self.remove(min(evidence, key=evidence.__getitem__))

    def _evidence(self, places: list[int]) -> dict[int, float]:
        """The log of how much likelier the rows are with each of these terms than without (Savage and Dickey)."""
        starts = np.cumsum([1, *(len(term.shapes) for term in self.terms)])
        widths = np.diff(starts)[places]
        evidence: dict[int, float] = {}
        for width in np.unique(widths):
            alike = np.array(places)[widths == width]
            own = starts[alike, None] + np.arange(width)  # [terms, coefficients]
            spread = np.sqrt(self.variances[own])
            relative = self.covariance[own[:, :, None], own[:, None]] / spread[:, :, None] / spread[:, None]
            size = (self.coefficients[own] / spread)[:, :, None]
            twice = (size * np.linalg.solve(relative, size)).sum(axis=(1, 2)) + np.linalg.slogdet(relative)[1]
            evidence |= zip(alike.tolist(), (twice / 2).tolist(), strict=True)
        return evidence

    def without(self, span: slice) -> Floats:
        """The coefficients with these at zero. The others take over what they can."""
        pushes = np.linalg.solve(self.covariance[span, span], self.coefficients[span])
        coefficients: Floats = self.coefficients - self.covariance[:, span] @ pushes
        return coefficients

    def remove(self, place: int) -> None:
        span = self.spans[place]
        shared = np.delete(self.covariance[span], span, axis=1)
        explained = shared.T @ np.linalg.solve(self.covariance[span, span], shared)
        self.coefficients = np.delete(self.without(span), span)
        self.covariance = _less(self.covariance, span)
        self.covariance -= explained
        self.variances = np.delete(self.variances, span)
        self._table_variances = np.delete(self._table_variances, span)
        if self._measured:
            self._measured = self._measured._replace(matrix=_less(self._measured.matrix, span))
        del self.terms[place]

    def _quadratic(self, scores: Floats, slopes: Floats, curvatures: Floats) -> tuple[Floats, Floats]:
        """The log likelihood near these scores: its curvature in the coefficients, and its slope where they are 0.

        The curvature is dear and changes slowly. Only the slope, which is always exact, decides where the steps end.
        """
        if not self._measured or np.abs(scores - self._measured.scores).max() > _STALE_MOVE:
            self._measured = _Curvature(curvature_matrix(self.terms, curvatures), scores.copy())
        information = self._measured.matrix / self.dispersion
        return information, self._gradient(slopes) / self.dispersion + information @ self.coefficients

    def _gradient(self, slopes: Floats) -> Floats:
        parts = [np.bincount(term.cells, slopes, term.size) @ term.basis for term in self.terms]
        return np.concatenate([[slopes.sum()], *parts])

    def _estimate_dispersion(self, slopes: Floats, curvatures: Floats) -> None:
        response = self.response
        squares = max(float(slopes @ slopes), 1e-8 * curvatures.sum())
        if response.objective.has_dispersion:
            spare = max(1 - self._freedom / len(slopes), 0.1)
            self.dispersion = squares / curvatures.sum() / spare
        else:
            self.dispersion = float(response.weights @ response.weights / response.weights.sum())
        self.dispersion *= max(np.square(response.by_group(slopes)).sum() / squares, 1.0)

    def _root(self, information: Floats) -> Floats:
        precision = information.copy()
        precision[np.diag_indices_from(precision)] += 1 / self.variances
        root, failed = lapack.dpotrf(precision.T, overwrite_a=True)  # symmetric, and so in Fortran's order
        if failed:
            raise Diverged
        return np.asarray(root)

    def _solve(self, information: Floats, pull: Floats) -> tuple[Floats, Floats]:
        """The likeliest coefficients, and the Cholesky root of their precision."""
        root = self._root(information)
        return np.asarray(lapack.dpotrs(root, pull)[0]), root

    def _update_variances(self, information: Floats, pull: Floats) -> None:
        """Each coefficient's leans on its table's, and each table's on that of all tables of its shape."""
        inverse = lapack.dtrtri(self._root(information), overwrite_c=True)[0]
        coefficients = inverse @ (pull @ inverse)
        determined: Floats = (1 - np.einsum("ij,ij->i", inverse, inverse) / self.variances).clip(0, 1)
        self._freedom = float(determined.sum())
        if not self.terms:
            return
        determined = determined[1:]
        squares = coefficients[1:] ** 2
        shapes = np.concatenate([term.shapes for term in self.terms])
        tables = np.concatenate([len(Shape) * place + term.shapes for place, term in enumerate(self.terms)])

        def pooled(groups: Indices, sizes: Floats, prior: Floats | float, belief: float) -> Floats:
            """`belief` is how many coefficients the prior is worth."""
            total = np.bincount(groups, sizes)[groups] + belief * prior
            variances: Floats = total / (np.bincount(groups, determined)[groups] + belief)
            return variances

        relative = squares / self.variances[1:]
        by_shape = pooled(shapes, relative * self._shape_variances[shapes], USUAL_VARIANCE, 0.1)
        by_table = pooled(tables, relative * self._table_variances[1:], by_shape, 1.0)
        self._shape_variances = self._shape_variances.copy()
        self._shape_variances[shapes] = by_shape
        self._table_variances = np.append(self.variances[0], by_table)
        self.variances = np.append(self.variances[0], (squares + _TAILS * by_table) / (determined + _TAILS))


def _promising(variables: list[Variable], response: Response) -> list[Term]:
    """A table for each variable that varies. Of very many, those that explain most on their own."""
    varied = [position for position, variable in enumerate(variables) if variable.is_kept or np.ptp(variable.bins)]
    terms = [one_way(position, variables[position], response.weights) for position in varied]
    slopes, curvatures = response.derivatives(response.constant_scores())
    noise = slopes @ slopes / curvatures.sum()

    def promise(term: Term) -> float:
        sizes = np.bincount(term.cells, curvatures)
        explained = np.bincount(term.cells, slopes)[sizes > 0] ** 2 / sizes[sizes > 0]
        return float((explained - noise).sum())

    is_kept = np.array([variables[position].is_kept for position in varied], dtype=bool)
    ranked = np.lexsort((-np.array(list(map(promise, terms))), ~is_kept))
    used = np.cumsum([len(terms[place].shapes) for place in ranked])
    return [terms[place] for place in sorted(ranked[(used <= _MOST_COEFFICIENTS) | is_kept[ranked]])]


def _inverse(root: Floats) -> Floats:
    upper = lapack.dpotri(root)[0]
    inverse: Floats = upper + np.triu(upper, 1).T
    return inverse


def _less(matrix: Floats, span: slice) -> Floats:
    """Without these rows and columns."""
    sides = slice(span.start), slice(span.stop, None)
    return np.block([[matrix[rows, columns] for columns in sides] for rows in sides])
