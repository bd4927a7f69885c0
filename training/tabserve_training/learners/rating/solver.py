"""Fitting all tables at once by Newton's method, with each one's smoothness estimated from the data.

The coefficients have normal priors, whose variances maximise the marginal likelihood (MacKay's updates). No row is
held out and nothing is drawn at random, so the same rows always give the same tables.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from tabserve.common.arrays import Floats, Indices
from tabserve_training.learners.base import Diverged
from tabserve_training.learners.rating.terms import Shape, Term

_FIRST_VARIANCE = 0.05
_FLAT_VARIANCE = 1e4
_POOLING = 1.0  # how many coefficients' worth of belief that a table is as rough as the others
_TAILS = 3.0  # degrees of freedom of a coefficient's prior: few allow a sharp step in a smooth curve
_VARIANCE_UPDATES = 3
_LONGEST_STEP = 3.0
_MOST_STEPS = 25
_SETTLED = 0.5  # a step that gains less than this, in units of chi-square, is the last
_LEAST_DISPERSION = 1e-8


@dataclass(frozen=True)
class Response:
    """What is fitted. Under the identity link the targets should have a variance of about 1."""

    targets: Floats
    weights: Floats
    power: float | None
    """The variance is the mean to this power, with a log link unless it is 0. None is for a probability."""

    def constant(self) -> float:
        mean = float(np.average(self.targets, weights=self.weights))
        if self.power == 0:
            return mean
        least = 0.5 / len(self.targets)
        if self.power is None:
            return float(np.log((mean + least) / (1 - mean + least)))
        return float(np.log(mean + least))

    def influence(self, scores: Floats) -> Floats:
        """How far the total of the means moves with each row's score."""
        return self.weights * np.exp(scores) if self.power else self.derivatives(scores)[1]

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        """The log likelihood's slope and expected curvature for each row, before dividing by the dispersion."""
        if self.power == 0:
            return self.weights * (self.targets - scores), self.weights
        if self.power is None:
            means = expit(scores)
            return self.weights * (self.targets - means), self.weights * means * (1 - means)
        means = np.exp(scores)
        curvatures = self.weights * means ** (2 - self.power)
        return curvatures * (self.targets / means - 1), curvatures


class Solver:
    """The first coefficient is the intercept, and each term's follow in order."""

    def __init__(self, response: Response) -> None:
        self.response = response
        self.terms: list[Term] = []
        self.coefficients = np.array([response.constant()])
        self.variances = np.array([_FLAT_VARIANCE])
        self.covariance = np.zeros((1, 1))
        self.dispersion = 1.0
        self._freedom = 1.0
        self._table_variances = self.variances.copy()
        self._shape_variances = np.full(len(Shape), _FIRST_VARIANCE)

    @property
    def spans(self) -> list[slice]:
        ends = np.cumsum([1, *(len(term.shapes) for term in self.terms)])
        return [slice(start, end) for start, end in pairwise(ends)]

    def add(self, term: Term) -> None:
        self.terms.append(term)
        self.coefficients = np.append(self.coefficients, np.zeros(len(term.shapes)))
        self.variances = np.append(self.variances, self._shape_variances[term.shapes])
        self._table_variances = np.append(self._table_variances, self._shape_variances[term.shapes])

    def effects(self, coefficients: Floats | None = None) -> list[Floats]:
        """Each term's cells."""
        chosen = self.coefficients if coefficients is None else coefficients
        return [term.basis @ chosen[span] for term, span in zip(self.terms, self.spans, strict=True)]

    def scores(self, coefficients: Floats | None = None) -> Floats:
        chosen = self.coefficients if coefficients is None else coefficients
        scores = np.full(len(self.response.targets), chosen[0])
        for term, effects in zip(self.terms, self.effects(chosen), strict=True):
            scores += effects[term.cells]
        return scores

    def fit(self) -> None:
        scores = self.scores()
        for _ in range(_MOST_STEPS):
            information, pull = self._quadratic(scores)
            for _ in range(_VARIANCE_UPDATES):
                self._update_variances(self._solve(information, pull))
            step = self._solve(information, pull) - self.coefficients

            change = self.scores(step)
            share = 1.0 if self.response.power == 0 else _LONGEST_STEP / max(np.abs(change).max(), _LONGEST_STEP)
            self.coefficients = self.coefficients + share * step
            scores += share * change
            if step @ information @ step < _SETTLED * np.sqrt(self._freedom):
                break

    def step(self) -> None:
        """One whole step of Newton's method, with the variances as they are."""
        self.coefficients = self._solve(*self._quadratic(self.scores()))

    def evidence(self, span: slice) -> float:
        """The log of how much likelier the rows are with these coefficients than without (Savage and Dickey)."""
        spread = np.sqrt(self.variances[span])
        relative = self.covariance[span, span] / np.outer(spread, spread)
        size = self.coefficients[span] / spread
        return float(size @ np.linalg.solve(relative, size) + np.linalg.slogdet(relative)[1]) / 2

    def remove(self, position: int) -> None:
        """The other terms take over what they can of this one."""
        span = self.spans[position]
        kept = np.delete(np.arange(len(self.coefficients)), span)
        shared = self.covariance[kept, span]
        takeover = np.linalg.solve(self.covariance[span, span], shared.T).T
        self.coefficients = self.coefficients[kept] - takeover @ self.coefficients[span]
        self.covariance = self.covariance[np.ix_(kept, kept)] - takeover @ shared.T
        self.variances = self.variances[kept]
        self._table_variances = self._table_variances[kept]
        del self.terms[position]

    def _quadratic(self, scores: Floats) -> tuple[Floats, Floats]:
        """The log likelihood near these scores: its curvature in the coefficients, and its slope where they are 0."""
        slopes, curvatures = self.response.derivatives(scores)
        self._estimate_dispersion(slopes, curvatures)
        information = self._information(curvatures) / self.dispersion
        return information, self._gradient(slopes) / self.dispersion + information @ self.coefficients

    def _estimate_dispersion(self, slopes: Floats, curvatures: Floats) -> None:
        rows = len(slopes)
        spare = max(rows - self._freedom, 0.1 * rows)
        self.dispersion = max(float(slopes @ slopes / curvatures.sum()) * rows / spare, _LEAST_DISPERSION)
        if self.response.power is None:
            weights = self.response.weights
            self.dispersion = float(weights @ weights / weights.sum())

    def _gradient(self, slopes: Floats) -> Floats:
        parts = [np.bincount(term.cells, slopes, term.size) @ term.basis for term in self.terms]
        return np.concatenate([[slopes.sum()], *parts])

    def _information(self, curvatures: Floats) -> Floats:
        information = np.zeros((len(self.coefficients),) * 2)
        information[0, 0] = curvatures.sum()
        placed = list(zip(self.terms, self.spans, strict=True))
        for term, span in placed:
            totals: Floats = np.bincount(term.cells, curvatures, term.size).astype(float)
            information[0, span] = information[span, 0] = totals @ term.basis
            information[span, span] = term.basis.T * totals @ term.basis
        for (first, rows), (second, columns) in combinations(placed, 2):
            totals = cross_totals(first.cells, second.cells, (first.size, second.size), curvatures)
            information[rows, columns] = first.basis.T @ totals @ second.basis
            information[columns, rows] = information[rows, columns].T
        return information

    def _solve(self, information: Floats, pull: Floats) -> Floats:
        root, failed = lapack.dpotrf(information + np.diag(1 / self.variances))
        if failed:
            raise Diverged
        upper = lapack.dpotri(root)[0]
        self.covariance = upper + np.triu(upper, 1).T
        return np.asarray(lapack.dpotrs(root, pull)[0])

    def _update_variances(self, coefficients: Floats) -> None:
        """Each coefficient's leans on its table's, and each table's on that of all tables of its shape."""
        determined: Floats = (1 - np.diag(self.covariance) / self.variances).clip(0, 1)
        self._freedom = float(determined.sum())
        if not self.terms:
            return
        determined = determined[1:]
        squares = coefficients[1:] ** 2
        shapes = np.concatenate([term.shapes for term in self.terms])
        tables = np.concatenate([len(Shape) * place + term.shapes for place, term in enumerate(self.terms)])

        def pooled(groups: Indices, sizes: Floats, prior: Floats | float, belief: float) -> Floats:
            total = np.bincount(groups, sizes)[groups] + belief * prior
            variances: Floats = total / (np.bincount(groups, determined)[groups] + belief)
            return variances

        relative = squares / self.variances[1:]
        by_shape = pooled(shapes, relative * self._shape_variances[shapes], _FIRST_VARIANCE, 0.1)
        by_table = pooled(tables, relative * self._table_variances[1:], by_shape, _POOLING)
        self._shape_variances[shapes] = by_shape
        self._table_variances[1:] = by_table
        self.variances[1:] = (squares + _TAILS * by_table) / (determined + _TAILS)


def cross_totals(first: Indices, second: Indices, sizes: tuple[int, int], amounts: Floats) -> Floats:
    """The sum of `amounts` for each pair of positions."""
    joint = first * sizes[1]
    joint += second
    totals: Floats = np.bincount(joint, amounts, sizes[0] * sizes[1]).astype(float, copy=False)
    return totals.reshape(sizes)
