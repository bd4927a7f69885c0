"""Making every choice for one fit, from its own rows alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.families.outcomes import Outcomes
from tabserve.store.plan import Choice, Plan
from tabserve_training.additive.response import Response
from tabserve_training.additive.variables import Binned
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.statements import Statements
from tabserve_training.families import objective_of
from tabserve_training.features.base import Residuals, Selected
from tabserve_training.selection import directions
from tabserve_training.selection.dates import choose_for_event
from tabserve_training.selection.deep_interactions import deep_interactions
from tabserve_training.selection.information import FEW_EVENTS, Information
from tabserve_training.selection.large_losses import cap_large_losses
from tabserve_training.selection.levels import Levels
from tabserve_training.selection.pilot import Confirmed, Pilot, pilot_inputs

_MOST_CLASSES = 5


@dataclass(frozen=True)
class Selection:
    plan: Plan
    dataset: Dataset
    """With the plan's choices in its fields."""
    rows: Indices
    outcomes: Outcomes
    """Those of `rows`, with large losses capped."""
    information: Information
    residuals: Residuals
    pairs: dict[tuple[str, str], Confirmed]
    """The inputs that interact, the strongest first."""
    strengths: dict[str, float]
    """As the pilot has them, for a price or a decision without deep interactions."""
    levels: Levels | None

    @property
    def is_mostly_additive(self) -> bool:
        """Whether trees were tried, and found little beyond one-way and two-way tables."""
        return bool(self.strengths)

    @property
    def for_features(self) -> Selected:
        return Selected(self.residuals, self.information.shares, self.information.thin_share)


def select(dataset: Dataset, rows: Indices, *, is_additive: bool = False) -> Selection:
    """`is_additive` says that the learners see no more than the pilot does."""
    statements = dataset.statements
    inputs = _inputs(dataset, rows)
    outcomes, plan = cap_large_losses(dataset, rows, inputs)
    levels = None
    if dataset.periods:
        levels = _levels(dataset, rows, outcomes, inputs)
        dataset = replace(dataset, levels=levels.relative)
        outcomes = replace(outcomes, exposure=dataset.outcomes.exposure[rows])
        plan += levels.choices()
    pilots = [Pilot(inputs, response) for response in _responses(dataset, rows, outcomes)]
    residuals = _residuals(pilots)
    pilot = pilots[0]
    if dataset.timeline is not None:
        choices, growth = choose_for_event(dataset, dataset.timeline.take(rows), pilot)
        dataset = replace(dataset, timeline=replace(dataset.timeline, growth=growth))
        plan += choices

    of_values, of_gaps = directions.measure_trends(pilot)
    confirmed = pilot.add_pairs() if dataset.family.has_direction and statements.guesses_pairs else {}
    information = Information.of(pilot.solver)
    plan += _presence(dataset, rows, information)
    deep, strengths = None, {}
    if pilot.response.objective.worse_way and dataset.family.has_direction and not is_additive:
        deep = deep_interactions(dataset, rows, pilot, information.events)
        strengths = {} if deep else pilot.strengths()
    plan += directions.stated_directions(dataset, pilot, of_values)
    if deep and dataset.open_to_guess:
        plan += [deep, *directions.kept_through_formulas(dataset, directions.unguessed(dataset, pilot, of_values))]
    else:
        required = {choice.subject for choice in plan if choice.value == "required"}
        allowed_gaps = [gap for gap in of_gaps if gap.source.name not in required]
        plan += directions.guess_gap_effects(dataset, pilot, allowed_gaps)
        plan += directions.kept_through_formulas(dataset, list(directions.guess_directions(dataset, pilot, of_values)))

    plan += statements.plan
    pairs = {pair: need for pair, need in _pairs_left(pilot, confirmed).items() if _is_open(pair, statements)}
    for pair, (need, _) in pairs.items():
        evidence = f"Held-out rows need it ({need})."
        plan.append(Choice(kind="interaction", subject=" by ".join(pair), value="found", evidence=evidence))
    places = {field.name: place for place, field in enumerate(dataset.fields)}
    plan.sort(key=lambda choice: (places.get(choice.subject, len(places)), choice.kind, choice.subject))
    dataset = _following(plan, dataset)
    return Selection(tuple(plan), dataset, rows, outcomes, information, residuals, pairs, strengths, levels)


def capped_outcomes(dataset: Dataset, rows: Indices) -> Outcomes:
    """Those that `select` gives, without the work of the other choices."""
    return cap_large_losses(dataset, rows, _inputs(dataset, rows))[0]


def period_levels(dataset: Dataset, rows: Indices) -> Levels:
    """Likewise, for a dataset that has periods."""
    inputs = _inputs(dataset, rows)
    return _levels(dataset, rows, cap_large_losses(dataset, rows, inputs)[0], inputs)


def _levels(dataset: Dataset, rows: Indices, outcomes: Outcomes, inputs: list[Binned]) -> Levels:
    assert dataset.periods is not None
    (response,) = _responses(dataset, rows, outcomes)
    # A season is part of the mix, but the date itself would take the periods' levels for its own.
    mix = [each.variable for each in inputs if not (each.input.source.is_event and each.input.kind == "value")]
    return Levels.measure(dataset.periods, rows, mix, response)


def _inputs(dataset: Dataset, rows: Indices) -> list[Binned]:
    ordered = [field for field in dataset.inputs if directions.spells_an_order(field, dataset)]
    left_out = dataset.statements.left_out
    inputs = pilot_inputs(dataset, rows, ordered)
    return [each for each in inputs if each.input.name not in left_out or each.input.source.is_event]


def _pairs_left(pilot: Pilot, confirmed: dict[tuple[int, int], Confirmed]) -> dict[tuple[str, str], Confirmed]:
    """By name. A field with no effect keeps its two-way tables only for its gaps and codes."""
    pairs = {}
    for positions, need in confirmed.items():
        first, second = (pilot.inputs[position].input for position in positions)
        dropped = [pilot.inputs[position].input for position in positions if position not in pilot.solver.one_way]
        if all(each.codes or each.source.optional for each in dropped):
            pairs[first.name, second.name] = need
    return pairs


def _is_open(pair: tuple[str, str], statements: Statements) -> bool:
    return {pair, pair[::-1]}.isdisjoint(statements.tables) and statements.left_out.isdisjoint(pair)


def _responses(dataset: Dataset, rows: Indices, outcomes: Outcomes) -> list[Response]:
    """One, or one for each of the commonest of several classes."""
    objective = objective_of(dataset.family)
    weights = outcomes.rate_weight / outcomes.rate_weight.mean()
    groups = None if dataset.groups is None else dataset.groups_of(rows)[1]
    responses = Response.each_of(objective, objective.normalise(outcomes.rate, weights), weights, groups)
    return sorted(responses, key=lambda response: -response.targets.sum())[:_MOST_CLASSES]


def _residuals(pilots: list[Pilot]) -> Residuals:
    derivatives = np.array([pilot.response.derivatives(pilot.solver.scores()) for pilot in pilots])
    weights = derivatives[:, 1].mean(axis=0).clip(min=1e-12)
    return Residuals((derivatives[:, 0] / weights).T * pilots[0].response.unit, weights / weights.mean())


def _presence(dataset: Dataset, rows: Indices, information: Information) -> Iterator[Choice]:
    """A field is required where its gaps are too few to learn from, so that withholding it cannot pay."""
    for position, field in enumerate(dataset.inputs):
        if field.optional and "optional" in dataset.open_to_guess.get(field.name, ()):
            is_gap = np.isnan(dataset.values[rows, position])
            events = information.events * information.shares[is_gap].sum()
            size = f"as much evidence as {events:,.1f} events"
            evidence = f"Its {is_gap.sum():,} gaps give {size}, and it takes {FEW_EVENTS} to learn from."
            value = "required" if events < FEW_EVENTS else "optional"
            yield Choice(kind="presence", subject=field.name, value=value, evidence=evidence)


def _following(plan: list[Choice], dataset: Dataset) -> Dataset:
    fields = {field.name: field for field in dataset.fields}
    changes: dict[str, dict[str, Any]] = {name: {} for name in fields}
    for choice in plan:
        if choice.kind in ("direction", "gap") and not choice.stated:
            changes[choice.subject] |= directions.field_keys(choice, fields[choice.subject])
        elif choice.kind == "presence":
            changes[choice.subject]["optional"] = choice.value == "optional"
        elif choice.kind == "date part":
            name, part = choice.subject.split()
            changes[name].setdefault("date_parts", ())
            changes[name]["date_parts"] += (part,) if choice.value == "used" else ()
    return dataset.with_changes(changes)
