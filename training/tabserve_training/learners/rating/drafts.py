"""Fitted tables on the scale of the score, each measured from its base cell."""

from __future__ import annotations

from collections.abc import Sequence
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
    fixed: Floats
    """As printed, or NaN."""
    limits: Floats
    """`[2, ...]`: the least and the most that each effect may be."""

    @property
    def is_stated(self) -> bool:
        is_dropped = not np.isnan(self.fixed).any() and not self.effects.any()
        return all(each.variable.is_kept for each in self.inputs) and not is_dropped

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


def draft_of(solver: Solver, terms: list[Term], inputs: Sequence[Binned]) -> Draft:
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
            is_base = side.groups == term.held.base if term.held else in_heaviest
            base_bins[side.variable] = ((by_bin + 1e-9) * is_base).argmax()
        base_cell = tuple(int(side.groups[base_bins[side.variable]]) for side in term.sides)
        if term.held:
            base_cell = tuple(map(int, np.unravel_index(term.held.base, term.grid)))
        at_base = term.basis[np.ravel_multi_index(base_cell, term.grid)]
        base += at_base @ solver.coefficients[span]

        contrasts = unit * (term.basis - at_base)
        variances = (contrasts @ solver.covariance[span, span] * contrasts).sum(axis=1)
        fixed = term.held.fixed if term.held else np.full(term.size, np.nan)
        reach = term.held.reach if term.held else np.array([[-np.inf], [np.inf]])
        table = DraftTable(
            inputs=tuple(inputs[side.variable] for side in term.sides),
            sides=term.sides,
            effects=(contrasts @ solver.coefficients[span] + unit * term.offsets).reshape(term.grid),
            errors=np.sqrt(variances.clip(0)).reshape(term.grid),
            shares=np.bincount(term.cells, influence, term.size).reshape(term.grid) / influence.sum(),
            base=base_cell,
            fixed=fixed.reshape(term.grid),
            limits=(unit * (term.offsets + reach)).reshape(2, *term.grid),
        )
        tables.append(table)
    return Draft(response.centre + unit * float(base), tables)
