"""Which way each field, and each gap, may move the answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tabserve.features.base import Column
from tabserve.features.formula import Derivation
from tabserve.fields.field import Field
from tabserve.store.plan import Choice
from tabserve_training.additive.terms import Step
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.derived import broken_directions, refuse_broken_directions
from tabserve_training.data.statements import Statements
from tabserve_training.inference.bases import is_age
from tabserve_training.inference.orders import has_an_order, spelt_order
from tabserve_training.selection.comparison import bar
from tabserve_training.selection.pilot import Pilot

FREE, NO_EFFECT = "free", "no effect"
DIRECTIONS = {1: "increasing", -1: "decreasing"}
_DEAR = 3  # times the least gain that matters
_AGE_RULE = "But Regulation B lets no credit score count age against those of 62 and over. Does that bind you?"
_GAP_EFFECTS = {1: "raises", -1: "lowers"}


@dataclass(frozen=True)
class Trend:
    """Of the outcome along one of the pilot's variables, in standard errors."""

    position: int
    source: Field
    alone: float
    beside_others: float
    of_others: float = 0.0
    """That of what the other fields expect. It has none of the outcomes' luck, so it shows a weak field's own trend."""

    @property
    def own(self) -> float:
        is_weak = abs(self.alone) < 1 or max(abs(self.alone), abs(self.beside_others)) < bar()
        return max(self.alone, self.of_others, key=abs) if is_weak else self.alone

    @property
    def strength(self) -> float:
        agreeing = [self.of_others] if self.of_others * self.own > 0 else []
        return max(map(abs, [self.own, self.beside_others, *agreeing]))

    @property
    def sign(self) -> int:
        return 1 if self.beside_others > 0 else -1

    @property
    def conflicts(self) -> bool:
        return self.own * self.beside_others < 0

    def __str__(self) -> str:
        text = f"Its trend is {self.alone:+.1f} standard errors alone, and {self.beside_others:+.1f} beside the others."
        is_evidence = self.of_others * self.own > 0 and abs(self.of_others) > bar()
        return f"{text} Related fields suggest {self.of_others:+.1f}." if is_evidence else text


def spells_an_order(field: Field, dataset: Dataset) -> bool:
    """Whether a category lists its levels from low to high by their names, as `A` to `G` does."""
    levels = [level.label if field.has_value_labels else level.code for level in field.categories]
    if "monotone" not in dataset.open_to_guess.get(field.name, ()) or len(levels) < 2 or field.open:
        return False
    return has_an_order(levels) and spelt_order(levels) == levels


def measure_trends(pilot: Pilot) -> tuple[list[Trend], list[Trend]]:
    """Those along each field's order, and those of each field's gap against its other rows."""
    of_values, of_gaps = [], []
    for position, each in enumerate(pilot.inputs):
        variable, source = each.variable, each.input.source
        if each.input.kind not in ("value", "distance") or source.is_event:
            continue
        pattern = np.full(variable.size, np.nan)
        sizes = np.bincount(variable.bins, pilot.response.weights, variable.size)[: variable.ordered]
        pattern[: variable.ordered] = np.cumsum(sizes) - sizes / 2
        of_values.append(Trend(position, source, *pilot.trends(position, pattern)))
        if variable.gap_step:
            pattern[: variable.ordered] = 0
            pattern[variable.gap_step.end] = 1
            alone, beside_others, _ = pilot.trends(position, pattern)
            of_gaps.append(Trend(position, source, alone, beside_others))
    return of_values, of_gaps


def stated_directions(dataset: Dataset, pilot: Pilot, trends: list[Trend]) -> Iterator[Choice]:
    fields = {field.name: field for field in dataset.fields}
    stated = [(trend, fields[trend.source.name]) for trend in trends]
    bound = [(trend, field) for trend, field in stated if field.monotone or field.flat]
    operands = Derivation(dataset.inputs, dataset.derived).read
    for trend, field in bound:
        signs = [1, -1] if field.flat else [Column.of(field).direction]
        need = pilot.need_against(trend.position, _band_steps(pilot, trend, signs))
        is_contradicted = need.is_clear(len(bound), pilot.least_gain) and not (field.flat and field.name in operands)
        value = field.monotone or NO_EFFECT
        doubt = _AGE_RULE if dataset.is_credit and field.monotone and is_age(field.column) else "Is it still right?"
        question = (
            f"The spec says '{value}' for '{field.column}', and held-out rows clearly contradict that ({need}). "
            f"{doubt} --free '{field.column}' lifts it."
        )
        choice = Choice(kind="direction", subject=field.name, value=value, stated=True, evidence=str(trend))
        yield choice.model_copy(update={"question": question}) if is_contradicted else choice
    for trend, field in stated:
        if field.flat:
            pilot.remove(trend.position)
        elif "monotone" not in dataset.open_to_guess.get(field.name, ["monotone"]) and not field.monotone:
            yield Choice(kind="direction", subject=field.name, value=FREE, stated=True, evidence=str(trend))
        if field.gap_effect:
            yield Choice(kind="gap", subject=field.name, value=field.gap_effect, stated=True)


def unguessed(dataset: Dataset, pilot: Pilot, trends: list[Trend]) -> list[Choice]:
    own = _rankable(dataset, pilot, trends)
    return [Choice(kind="direction", subject=trend.source.name, value=FREE, evidence=str(trend)) for trend in own]


def guess_directions(dataset: Dataset, pilot: Pilot, trends: list[Trend]) -> Iterator[Choice]:
    trends = _rankable(dataset, pilot, trends)
    clear = _clear(trends)
    # A field that loses its effect leaves its work to the others, so the weakest conflicts are settled first.
    for trend in sorted(trends, key=lambda trend: (not trend.conflicts, abs(trend.beside_others))):
        value, why = _direction(pilot, trend, clear) if trend in clear else (FREE, "That may be chance.")
        question = _question(trend, value, pilot) if trend in clear else None
        if overruled := _overruled(value, trend, pilot, dataset.statements):
            (value, why), question = overruled, None
        evidence = f"{trend} {why}".strip()
        yield Choice(kind="direction", subject=trend.source.name, value=value, evidence=evidence, question=question)
        if value == NO_EFFECT:
            pilot.remove(trend.position)


def guess_gap_effects(dataset: Dataset, pilot: Pilot, trends: list[Trend]) -> Iterator[Choice]:
    """A gap may mean "never", as in the months since the last arrears."""
    earlier = dataset.statements.earlier_fields
    for trend in _clear(_open(dataset, trends, "gap_effect")):
        step = pilot.variables[trend.position].gap_step
        sign = 1 if trend.own > 0 else -1
        assert step is not None
        if trend.source.name in earlier and earlier[trend.source.name].gap_effect != _GAP_EFFECTS[sign]:
            continue
        need = pilot.need_against(trend.position, [replace(step, direction=sign)])
        if need.gain <= pilot.least_gain:
            yield Choice(kind="gap", subject=trend.source.name, value=_GAP_EFFECTS[sign], evidence=str(trend))


def field_keys(choice: Choice, field: Field) -> dict[str, Any]:
    """What a guess changes in its field."""
    if choice.kind == "gap":
        return {"gap_effect": choice.value}
    if choice.value == NO_EFFECT and field.type == "date":
        return {"flat": True, "date_parts": ()}  # the learners read a date by its parts
    if choice.value in (FREE, NO_EFFECT):
        return {"flat": choice.value == NO_EFFECT}
    return {"monotone": choice.value} | ({"ordered": True} if field.type == "category" else {})


def kept_through_formulas(dataset: Dataset, guesses: list[Choice]) -> list[Choice]:
    """A guess gives way where a formula could turn it. A formula's own gives way to what is stated of its inputs."""
    fields = {field.name: field for field in dataset.fields}
    guessed = {choice.subject: choice for choice in guesses}

    def directed() -> Dataset:
        return dataset.with_changes({name: field_keys(choice, fields[name]) for name, choice in guessed.items()})

    def change(name: str, value: str, evidence: str) -> None:
        guessed[name] = Choice(kind="direction", subject=name, value=value, evidence=evidence)

    for value in DIRECTIONS.values():
        for name, formula in broken_directions(directed()).items():
            if name not in guessed and formula in guessed:
                change(formula, value, f"It follows from the stated direction of '{name}'.")
    for name, formula in broken_directions(directed()).items():
        if name in guessed:
            change(name, FREE, f"It can move the answer either way through '{formula}'.")
    refuse_broken_directions(replace(directed(), open_to_guess={}))
    return list(guessed.values())


def _open(dataset: Dataset, trends: list[Trend], key: str) -> list[Trend]:
    return [trend for trend in trends if key in dataset.open_to_guess.get(trend.source.name, ())]


def _rankable(dataset: Dataset, pilot: Pilot, trends: list[Trend]) -> list[Trend]:
    """Of dates, only those that count as their distance from the event."""
    ordered = [trend for trend in _open(dataset, trends, "monotone") if pilot.variables[trend.position].ordered]
    return [trend for trend in ordered if trend.source.type != "date" or trend.source.measured_from]


def _clear(trends: list[Trend]) -> list[Trend]:
    """By Benjamini and Hochberg's rule, which bounds the share of wrong guesses however many fields there are."""
    ranked = sorted(trends, key=lambda trend: -trend.strength)
    passing = [rank for rank, trend in enumerate(ranked, 1) if trend.strength > bar(len(ranked) / rank)]
    return ranked[: max(passing, default=0)]


def _direction(pilot: Pilot, trend: Trend, clear: list[Trend]) -> tuple[str, str]:
    """For a field with a clear trend, and why."""
    why = ""
    if trend.conflicts:
        need = pilot.need_against(trend.position, _band_steps(pilot, trend, [1, -1]))
        if not need.is_clear(sum(each.conflicts for each in clear)):
            return NO_EFFECT, f"Held-out rows do not need it ({need})."
        why = f"Held-out rows need it ({need})."
    need = pilot.need_against(trend.position, _band_steps(pilot, trend, [trend.sign]))
    # Prices often turn, as with age. A letter must say "too high" or "too low", so a decision's turn needs proof.
    is_decision = pilot.response.objective.family.has_adverse_answers
    if need.is_clear(len(clear), _DEAR * pilot.least_gain) if is_decision else need.gain > pilot.least_gain:
        return FREE, f"Held-out rows do better if it goes both ways ({need})."
    return DIRECTIONS[trend.sign], why


def _overruled(guess: str, trend: Trend, pilot: Pilot, statements: Statements) -> tuple[str, str] | None:
    """What takes the place of a guess that does not go with the statements, and why."""
    name = trend.source.name
    value, why = guess, ""
    has_table = statements.has_table(pilot.inputs[trend.position].input.name)
    if earlier := statements.earlier_fields.get(name):
        value, why = earlier.monotone or FREE, "The version that this one starts from had it so."
    elif guess == NO_EFFECT and has_table:
        value, why = DIRECTIONS[1 if trend.own > 0 else -1], "The spec keeps it, so it follows its own trend."
    if value in statements.barred.get(name, ()):
        value, why = FREE, f"The spec's cells or groups leave no room for it to be {value}."
    return (value, why) if value != guess else None


def _band_steps(pilot: Pilot, trend: Trend, signs: list[int]) -> list[Step]:
    return [step for sign in signs for step in pilot.variables[trend.position].band_steps(sign)]


def _question(trend: Trend, value: str, pilot: Pilot) -> str | None:
    column = trend.source.column
    own, other = ("rises", "falls") if trend.own > 0 else ("falls", "rises")
    if value == FREE and pilot.response.objective.family.has_adverse_answers:
        found = f"The outcome mostly {own} with it, but clearly not everywhere. It was left free to go both ways"
    elif value != FREE and trend.conflicts:
        first = "Alone" if trend.own == trend.alone else "Related fields suggest that"
        taken = "It was given no effect" if value == NO_EFFECT else "The model follows the second"
        found = f"{first} the outcome {own} with it, but with the other fields held equal it {other}. {taken}"
    else:
        return None
    options = f"--increasing, --decreasing or --free '{column}'"
    return f"Which way should '{column}' move the answer? {found}; {options} settles it."
