"""Fitted tables on the scale of the score, each measured from its base cell."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.learners.rating import Table, Tariff
from tabserve_training.additive.solver import Solver
from tabserve_training.additive.terms import Side, Term
from tabserve_training.additive.variables import Binned


@dataclass(frozen=True)
class DraftTable:
    inputs: tuple[Binned, ...]
    sides: tuple[Side, ...]
    effects: Floats
    """This and the two below have an axis for each side."""
    errors: Floats
    shares: Floats
    """Of the rows' influence on the total."""
    base: tuple[int, ...]

    def table(self, cells: Floats, errors: Floats) -> Table:
        axes = [each.grouped(side.groups) for each, side in zip(self.inputs, self.sides, strict=True)]
        return Table(axes=tuple(axes), cells=cells.ravel().tolist(), errors=errors.ravel().tolist())


@dataclass(frozen=True)
class Draft:
    base: float
    tables: list[DraftTable]

    def tariff(self) -> Tariff:
        tables = [table.table(table.effects, table.errors) for table in self.tables]
        return Tariff(unit="amount", base=self.base, tables=tuple(tables))


def draft_of(solver: Solver, terms: list[Term], inputs: list[Binned]) -> Draft:
    response = solver.response
    weights, unit = response.weights, response.unit
    # How far the total of the means moves with each row's score.
    scores = solver.scores()
    influence = weights * np.exp(scores) if response.objective.family.has_factors else response.derivatives(scores)[1]
    base = solver.coefficients[0]
    base_bins = {}
    tables = []
    for term, span in zip(terms, solver.spans, strict=True):
        if len(term.sides) == 1:
            (side,) = term.sides
            by_bin = np.bincount(inputs[side.variable].variable.bins, weights, len(side.groups))
            in_heaviest = side.groups == np.bincount(side.groups, by_bin).argmax()
            base_bins[side.variable] = (by_bin * in_heaviest).argmax()
        base_cell = tuple(int(side.groups[base_bins[side.variable]]) for side in term.sides)
        at_base = term.basis[np.ravel_multi_index(base_cell, term.grid)]
        base += at_base @ solver.coefficients[span]

        contrasts = unit * (term.basis - at_base)
        variances = (contrasts @ solver.covariance[span, span] * contrasts).sum(axis=1)
        table = DraftTable(
            inputs=tuple(inputs[side.variable] for side in term.sides),
            sides=term.sides,
            effects=(contrasts @ solver.coefficients[span]).reshape(term.grid),
            errors=np.sqrt(variances.clip(0)).reshape(term.grid),
            shares=np.bincount(term.cells, influence, term.size).reshape(term.grid) / influence.sum(),
            base=base_cell,
        )
        tables.append(table)
    return Draft(response.centre + unit * float(base), tables)
