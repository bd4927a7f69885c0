"""The additive model that stands in for the learners while choices are made, and its held-out scores."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from tabserve.common.arrays import Floats, Indices
from tabserve.fields.field import Field
from tabserve_training.additive.directions import directed_coefficients
from tabserve_training.additive.pairs import best_cuts
from tabserve_training.additive.response import Response
from tabserve_training.additive.solver import Solver
from tabserve_training.additive.terms import Step, two_way
from tabserve_training.additive.variables import Binned, binned_inputs
from tabserve_training.data.dataset import Dataset
from tabserve_training.features.encoding import fit_encoding
from tabserve_training.selection.comparison import Comparison, compare

_FOLDS = 4
_BANDS = 20
_MOST_PAIRED = 14
_MATERIAL = 0.004  # of what the pilot explains, or of what it leaves if that is less


def pilot_inputs(dataset: Dataset, rows: Indices, ordered: list[Field]) -> list[Binned]:
    """Numbers are read by their ranks, so that no unit changes a choice. Stated directions are not yet kept."""
    lifted = {"monotone": None, "gap_effect": None, "flat": False}
    fields = [
        field.model_copy(update=lifted | {"ordered": field.ordered or field in ordered}) for field in dataset.fields
    ]
    encoding, columns = fit_encoding(replace(dataset, fields=fields), rows, "none", None, printable=True)
    layout = encoding.layout
    # Learned features are fitted to what the pilot leaves.
    learned = {field.name for field in fields if field.many_levels or field.type == "text"}
    learned |= {field.within for field in fields if field.within}
    is_flag = {field.name: field.type == "flag" for field in fields}
    columns = np.array(columns, order="F")
    for position, column in enumerate(layout):
        if not column.levels and not is_flag[column.field]:
            columns[:, position] = rankdata(columns[:, position], "min") * (1e6 / len(rows))  # a date's edges are whole
    inputs = binned_inputs(fields, layout, columns, dataset.outcomes.rate_weight[rows], {}, most_bands=_BANDS)
    return [each for each in inputs if each.input.source.name not in learned]


class Confirmed(NamedTuple):
    need: Comparison
    credit: float


class Pilot:
    def __init__(self, inputs: list[Binned], response: Response) -> None:
        self.inputs = inputs
        self.variables = [each.variable for each in inputs]
        self.response = response
        self.solver = Solver(response, self.variables)
        self._additive_scores = self.solver.scores()

    @cached_property
    def least_gain(self) -> float:
        """A smaller fall in the loss does not matter, however sure it is."""
        left = self.response.losses(self.solver.scores()).sum()
        explained = self.response.losses(self._constant).sum() - left
        return _MATERIAL * max(float(min(explained, left)), 0.0)

    def trends(self, position: int, pattern: Floats) -> tuple[float, float, float]:
        """Along a pattern over a variable's bins, in standard errors. See `Trend` for the three."""
        bins = self.variables[position].bins
        slopes, curvatures = self.response.derivatives(self._constant)
        sizes = np.bincount(bins, curvatures, len(pattern))
        is_counted = ~np.isnan(pattern) & (sizes > 0)
        place = self.solver.one_way.get(position)
        if place is None or len(np.unique(pattern[is_counted])) < 2:
            return 0.0, 0.0, 0.0
        pattern = np.where(is_counted, pattern - np.average(pattern[is_counted], weights=sizes[is_counted]), 0)

        def trend_of(values: Floats) -> float:
            centred = values - curvatures * values.sum() / curvatures.sum()
            dispersion = np.square(self.response.by_group(centred)).sum() / curvatures.sum()
            return float(centred @ pattern[bins] / np.sqrt(max(dispersion * sizes @ pattern**2, 1e-12)))

        span = self.solver.spans[place]
        contrast = (sizes * pattern) @ self.solver.terms[place].basis
        variance = contrast @ self.solver.covariance[span, span] @ contrast
        # The prior's part in that variance is taken out, or shrinkage would hide a weak effect.
        by_the_rows = max(1 - variance / (contrast**2 @ self.solver.variances[span]), 1e-12)
        beside = contrast @ self.solver.coefficients[span] / np.sqrt(variance * by_the_rows)
        others = self._additive_scores - self.solver.effects()[place][bins]
        return trend_of(slopes), float(beside), trend_of(curvatures * others)

    def strengths(self) -> dict[str, float]:
        """How much of the outcome each field's values explain, with their interactions, in units of chi-square."""
        solver = self.solver
        _, curvatures = solver.derivatives(solver.scores())
        strengths = dict.fromkeys((each.input.source.name for each in self.inputs), 0.0)
        for term, effects in zip(solver.terms, solver.effects(), strict=True):
            by_row = effects[term.cells]
            for side in term.sides:
                variable = self.variables[side.variable]
                weights = curvatures * (variable.bins < variable.size - variable.apart) + 1e-300
                spread = weights @ (by_row - np.average(by_row, weights=weights)) ** 2
                strengths[self.inputs[side.variable].input.source.name] += float(spread)
        return strengths

    def add_pairs(self) -> dict[tuple[int, int], Confirmed]:
        """The two-way tables that held-out rows confirm, the strongest first."""
        solver = self.solver
        effects = solver.effects()
        spreads = {
            position: self.response.weights @ effects[place][solver.terms[place].cells] ** 2
            for position, place in solver.one_way.items()
            if self.variables[position].may_pair
        }
        strongest = sorted(sorted(spreads, key=spreads.__getitem__)[-_MOST_PAIRED:])
        scores, least_gain = solver.scores(), self.least_gain
        derivatives = solver.derivatives(scores)
        gains = {pair: best_cuts(pair, self.variables, *derivatives).gain for pair in combinations(strongest, 2)}
        confirmed = {}
        shortlist = sorted(gains, key=lambda pair: -gains[pair])[:_MOST_PAIRED]
        for pair in shortlist:
            comparison = self._need_of_pair(pair, scores)
            if comparison.is_clear(len(shortlist), least_gain):
                confirmed[pair] = Confirmed(comparison, comparison.credit(len(shortlist), least_gain))
                table = best_cuts(pair, self.variables, *solver.derivatives(scores))
                solver.add([two_way(table.sides, self.variables, self.response.weights)])
                self._forget()
                scores = solver.scores()
        return confirmed

    @cached_property
    def held_out_scores(self) -> Floats:
        return self._held_out_scores(lambda fold: fold.coefficients)

    def need_against(self, position: int, steps: list[Step]) -> Comparison:
        """What held-out rows lose if these steps of a variable may only go their own way."""
        directed = self._held_out_scores(lambda fold: directed_coefficients(fold, {position: steps}))
        return compare(self.response.losses, directed, self.held_out_scores, self.response.groups)

    def remove(self, position: int) -> None:
        """A variable's tables, whose work the others take over."""
        for solver in [self.solver, *self.__dict__.get("_fold_solvers", ())]:
            for place, term in reversed(list(enumerate(solver.terms))):
                if any(side.variable == position for side in term.sides):
                    solver.remove(place)
        self._forget()

    def _forget(self) -> None:
        """What no longer holds once the tables have changed."""
        for name in ("least_gain", "held_out_scores"):
            self.__dict__.pop(name, None)

    def _need_of_pair(self, pair: tuple[int, int], scores: Floats) -> Comparison:
        """Each fold's rows are scored by a table that the others alone have cut and filled."""
        slopes, curvatures = self.solver.derivatives(scores)
        richer = scores.copy()
        for held in self.folds:
            is_known = np.ones(len(scores))
            is_known[held] = 0
            table = best_cuts(pair, self.variables, slopes * is_known, curvatures * is_known)
            richer[held] += table.scores(self.variables)[held]
        return compare(self.response.losses, scores, richer, self.response.groups)

    def _held_out_scores(self, coefficients_of: Callable[[Solver], Floats]) -> Floats:
        scores = np.empty(len(self.response.targets))
        for fold, held in zip(self._fold_solvers, self.folds, strict=True):
            scores[held] = self.solver.scores(coefficients_of(fold), held)
        return scores

    @cached_property
    def _constant(self) -> Floats:
        return self.response.constant_scores()

    @cached_property
    def _fold_solvers(self) -> list[Solver]:
        return self.solver.without_each(self.folds)

    @cached_property
    def folds(self) -> list[Indices]:
        """Dealt by each row's bins, so that neither the order of the rows nor one more row deals the others anew."""
        response = self.response
        places: Floats = np.zeros(len(response.targets))
        for position, variable in enumerate(self.variables):
            places += np.random.default_rng(position).random(variable.size)[variable.bins]
        # Rows with the same bins take turns.
        order = np.lexsort((response.weights, response.targets, places))
        turns = np.arange(len(order)) - np.searchsorted(places[order], places[order])
        places[order] += turns * (5**0.5 - 1) / 2
        if response.groups is not None:
            places = response.by_group(places)[response.groups]
        folds = (places % 1 * _FOLDS).astype(int)
        return [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
