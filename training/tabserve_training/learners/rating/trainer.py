"""Fitting a rating table to a sample."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import TabserveError
from tabserve.families.base import Family
from tabserve.families.binary import Binary
from tabserve.families.log_link import Positive
from tabserve.features.control import CONTROL, ControlSettings
from tabserve.learners.rating import Points, Tariff
from tabserve_training.additive.directions import keep_directions
from tabserve_training.additive.pairs import best_cuts
from tabserve_training.additive.solver import Solver
from tabserve_training.additive.terms import Variable, two_way
from tabserve_training.additive.variables import binned_inputs
from tabserve_training.families.base import Objective
from tabserve_training.learners.base import Advance, LearnerSummary, Trained
from tabserve_training.learners.jobs import side_by_side
from tabserve_training.learners.rating.drafts import Draft, draft_of
from tabserve_training.learners.rating.merging import merged_terms
from tabserve_training.learners.rating.printing import Printing, printed
from tabserve_training.learners.rating.settings import RatingSettings
from tabserve_training.samples.sample import Sample

_TWO_WAY_SHARE = 0.7  # of the cells
_AMOUNT_DIGITS = 3  # after the first of the target's standard deviation


def train_rating(
    samples: Sequence[Sample], settings: RatingSettings, objective: Objective, advance: Advance
) -> list[Trained]:
    if not objective.family.has_direction:
        raise TabserveError(
            "A rating table gives one number, so it cannot tell several classes apart. "
            "Use the default recipe, or make the target two classes."
        )
    jobs = [partial(_train, sample, settings, objective) for sample in samples]
    return side_by_side(jobs, advance, [len(sample.rows) for sample in samples])


def _train(sample: Sample, settings: RatingSettings, objective: Objective, advance: Advance) -> Trained:
    """The held-out rows choose nothing. They are scored by tables of their own, for calibration."""
    scores = sample.held_out_scores(lambda known: _fit(sample, known, settings, objective).tariff().scores, advance)
    draft = _fit(sample, np.arange(len(sample.rows)), settings, objective)
    trained = _trained(draft.tariff(), scores)
    if not _is_in_own_units(sample):
        return trained

    def with_calibration(calibration: Mapping[str, Any]) -> Trained:
        printing = _printing(sample, settings, objective.family, calibration)
        return _trained(printed(_with_controls_held(draft, sample), printing), scores)

    return replace(trained, with_calibration=with_calibration)


def _fit(sample: Sample, rows: Indices, settings: RatingSettings, objective: Objective) -> Draft:
    (response,) = sample.responses(objective, rows)
    information = sample.selection.information
    columns = np.asfortranarray(sample.columns[rows])
    encoding = sample.encoding
    inputs = binned_inputs(
        encoding.fields,
        encoding.layout,
        columns,
        information.shares[rows],
        sample.directions,
        thin_share=information.thin_share,
    )
    variables = [each.variable for each in inputs]
    solver = Solver(response, variables)
    fitted = {inputs[position].input.name: position for position in solver.one_way}
    pairs = {
        (fitted[first], fitted[second]): confirmed.credit
        for (first, second), confirmed in sample.selection.pairs.items()
        if first in fitted and second in fitted
    }
    _add_pairs(solver, variables, [*pairs][: settings.two_way], int(_TWO_WAY_SHARE * settings.cells))
    credits = solver.remove_idle()
    for place, term in enumerate(solver.terms):
        if len(term.sides) == 2:
            credits[place] = pairs[term.sides[0].variable, term.sides[1].variable]
    keep_directions(solver, variables, credits)
    return draft_of(solver, merged_terms(solver, variables, settings.cells), inputs)


def _add_pairs(solver: Solver, variables: list[Variable], pairs: list[tuple[int, int]], cells: int) -> None:
    """Each is cut on what the earlier ones leave."""
    scores = solver.scores()
    tables = []
    for positions in pairs:
        # Once a table has earned its place, a doubtful cut costs little, since the fit smooths over it.
        pair = best_cuts(positions, variables, *solver.derivatives(scores), cut_cost=0.6)
        if len(pair.effects) <= cells:
            cells -= len(pair.effects)
            scores += pair.scores(variables)
            tables.append(two_way(pair.sides, variables, solver.response.weights))
    if tables:
        solver.add(tables)


def _with_controls_held(draft: Draft, sample: Sample) -> Draft:
    """Every answer has the same cell of a control's table, so that cell goes into the base."""
    steps = [step for step in sample.encoding.steps if step.feature == CONTROL]
    held = ControlSettings.model_validate(steps[0].settings).held if steps else {}
    base, tables = draft.base, []
    for table in draft.tables:
        rated = table.inputs[0].input
        if rated.kind == CONTROL:
            row = np.full((1, len(sample.layout)), held[rated.source.name])
            base += float(table.effects[table.table(table.effects, table.errors).cells_of(row)[0]])
        else:
            tables.append(table)
    return Draft(base, tables)


def _trained(tariff: Tariff, held_out_scores: Floats) -> Trained:
    summary = LearnerSummary("A base and tables, whose cells are the whole model.")
    return Trained(tariff.model_dump(mode="json"), {}, held_out_scores, tariff.scores, lambda _: summary)


def _is_in_own_units(sample: Sample) -> bool:
    return sample.encoding.scaler == "none" and sample.target_scaler.scale.power is None


def _printing(sample: Sample, settings: RatingSettings, family: Family, calibration: Mapping[str, Any]) -> Printing:
    """The link's calibration stays as it is, and the tariff's origin and step undo it."""
    if isinstance(family, Positive):
        return Printing("factor", math.log(calibration["level"]), 1.0)
    if isinstance(family, Binary):
        per_logit = settings.doubling / math.log(2)
        at_even_odds = settings.points - per_logit * math.log(settings.odds)
        if family.target.adverse != family.target.labels[0]:
            per_logit = -per_logit
        origin = at_even_odds + per_logit * calibration["intercept"]
        decimals = max(0, 1 - math.floor(math.log10(settings.doubling)))
        return Printing(
            "points", origin, per_logit * calibration["slope"], decimals, Points(even=at_even_odds, per_logit=per_logit)
        )
    scale = sample.target_scaler.scale
    decimals = _AMOUNT_DIGITS - math.floor(math.log10(calibration["spread"]))
    return Printing("amount", scale.center + calibration["shift"], scale.scale, decimals)
