"""The one function that fits a rating table, from the rows and what is stated of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import listing
from tabserve_training.additive.directions import Infeasible, directed_coefficients, keep_directions
from tabserve_training.additive.pairs import best_cuts
from tabserve_training.additive.solver import Solver
from tabserve_training.additive.terms import two_way
from tabserve_training.data.statements import Statements
from tabserve_training.families.base import Objective
from tabserve_training.learners.rating.drafts import Draft, draft_of
from tabserve_training.learners.rating.fixing import Fixing
from tabserve_training.learners.rating.merging import merged_terms
from tabserve_training.learners.rating.printing import Printing
from tabserve_training.learners.rating.settings import RatingSettings
from tabserve_training.learners.rating.stated_bins import StatedInput, given_sides, stated_inputs
from tabserve_training.samples.sample import Sample
from tabserve_training.spec.spec import SpecError

_TWO_WAY_SHARE = 0.7  # of the cells

Positions = tuple[int, int]


def fit_tables(
    sample: Sample, rows: Indices, settings: RatingSettings, objective: Objective, printing: Printing
) -> Draft:
    """A free fit settles the bands. If any cell is held, the others are then fitted again around it."""
    statements = sample.selection.dataset.statements
    (response,) = sample.responses(objective, rows)
    inputs = stated_inputs(sample, rows, keeps_all=not settings.shrink)
    variables = [each.variable for each in inputs]
    solver = Solver(response, variables)

    fitted = {inputs[position].input.name: position for position in solver.one_way}
    guessed = {
        (fitted[first], fitted[second]): confirmed.credit if settings.shrink else 1.0
        for (first, second), confirmed in sample.selection.pairs.items()
        if first in fitted and second in fitted
    }
    _add_pairs(solver, inputs, statements, [*guessed][: settings.two_way], int(_TWO_WAY_SHARE * settings.cells))
    credits = solver.remove_idle(weighs_odds=True)
    for place, term in enumerate(solver.terms):
        if len(term.sides) == 2:
            credits[place] = guessed.get((term.sides[0].variable, term.sides[1].variable), 1.0)
    keep_directions(solver, variables, credits)
    terms = merged_terms(solver, variables, settings.cells)
    if settings.shrink and not statements.holds_cells:
        return draft_of(solver, terms, inputs)

    def score_of(cells: Floats) -> Floats:
        return printing.term(cells) / printing.step / response.unit

    unit = response.unit * (printing.step if printing.unit == "amount" else 1.0)
    fixing = Fixing(statements, inputs, response.weights, score_of, unit)
    (response,) = sample.responses(objective, rows, is_plain=not settings.shrink)
    solver.refit(list(map(fixing, terms)), response, is_penalised=settings.shrink)
    try:
        keep_directions(solver, variables, credits)
    except Infeasible:
        raise _conflict(solver, inputs, statements) from None
    return draft_of(solver, solver.terms, inputs)


def _add_pairs(
    solver: Solver, inputs: Sequence[StatedInput], statements: Statements, guessed: list[Positions], cells: int
) -> None:
    """The stated ones first. Each is cut on what the earlier ones leave."""
    variables = [each.variable for each in inputs]
    places = {each.input.name: position for position, each in enumerate(inputs)}
    stated = {(places[own[0]], places[own[1]]): table for own, table in statements.tables.items() if len(own) == 2}
    weights, scores = solver.response.weights, solver.scores()
    tables = []
    for positions in [*stated, *guessed]:
        table = stated.get(positions)
        can_be_cut = all(variables[position].size > 1 for position in positions)
        if table and (table.is_complete or not table.is_fitted or not can_be_cut):
            sides = given_sides(positions, inputs, table)
            tables.append(replace(two_way(sides, variables, weights), may_merge=False))
            continue
        if not can_be_cut:
            continue
        # Once a table has earned its place, a doubtful cut costs little, since the fit smooths over it.
        pair = best_cuts(positions, variables, *solver.derivatives(scores), cut_cost=0.6)
        if table or len(pair.effects) <= cells:
            cells -= len(pair.effects)
            scores += pair.scores(variables)
            tables.append(two_way(pair.sides, variables, weights))
    if tables:
        solver.add(tables)


def _conflict(solver: Solver, inputs: Sequence[StatedInput], statements: Statements) -> SpecError:
    def is_at_fault(position: int) -> bool:
        try:
            directed_coefficients(solver, {position: inputs[position].variable.steps})
        except Infeasible:
            return True
        return False

    directed = [position for position, each in enumerate(inputs) if each.variable.steps]
    rated = inputs[next(filter(is_at_fault, directed), directed[0])].input
    tables = [table for names, table in statements.tables.items() if rated.name in names]
    places = list(dict.fromkeys(cell.place for table in tables for cell in table.fixed))
    causes = [f"the fixed cells ({listing(places)})"] * bool(places)
    causes += ["--max-change"] * (statements.max_change is not None)
    return SpecError(
        f"The direction of '{rated.name}', or of its gap, cannot hold with {' and '.join(causes)}. "
        f"Change those, or lift the direction with --free '{rated.source.column}'."
    )
