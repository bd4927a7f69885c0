"""A policy whose models are all rating tables, and the way from a row's fields to its answers in another language."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tabserve.fields.field import Field
from tabserve.formulas import Formula
from tabserve.formulas.tree import WITH_CODES
from tabserve.policy.fields import with_gap_marks
from tabserve.policy.policy import Policy
from tabserve.policy.readings import readings
from tabserve.policy.spec import PolicySpec
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.arithmetic import BEYOND, Value
from tabserve.tariffs.export.language import Cases, Language
from tabserve.tariffs.export.translation import translated, words_of
from tabserve.tariffs.export.workings import Engine, accepted, operands, tariff_answers

DECISION = "decision"
RULES = "rules"


@dataclass(frozen=True)
class PolicyBook:
    policy: Policy
    books: Mapping[str, RateBook]
    """By the name that the policy gives each model."""

    @property
    def read_fields(self) -> list[Field]:
        return [field for field in self.policy.fields if field.is_read]

    @property
    def every_formula(self) -> list[Formula]:
        own = self.policy.formulas
        return [*own.derived.values(), *own.outputs.values(), *own.conditions]

    def as_read(self, fields: Sequence[Field]) -> list[Field]:
        """From the policy's columns, where what is a gap to one model is a gap to all."""
        stated = {field.name: field for field in self.read_fields}
        pairs = [(field, stated[field.name]) for field in fields if field.is_read]
        return [
            with_gap_marks(own, shared.missing).model_copy(update={"column": shared.column}) for own, shared in pairs
        ]

    def summary(self) -> str:
        spec = self.policy.spec
        counts = {"rating table": len(self.books), "output": len(spec.outputs), "rule": len(spec.rules)}
        tables, outputs, rules = (f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
        return f"The policy has {tables}, {outputs} and {rules}."


def books_in(book: RateBook | PolicyBook) -> list[RateBook]:
    return list(book.books.values()) if isinstance(book, PolicyBook) else [book]


def formulas_in(book: RateBook | PolicyBook) -> list[Formula]:
    """A policy's own, and its models'."""
    own = book.every_formula if isinstance(book, PolicyBook) else []
    return own + [formula for each in books_in(book) for formula in each.formulas.values()]


def operands_in(book: RateBook | PolicyBook) -> set[str]:
    return _names(formulas_in(book))


def _names(formulas: Sequence[Formula]) -> set[str]:
    return {name.removesuffix(WITH_CODES) for formula in formulas for name in formula.names}


@dataclass(frozen=True)
class PolicyAnswers:
    columns: dict[str, str]
    """As in a scored table, but without reasons. They are gaps for a row that is refused."""
    is_answered: str
    rules: list[str]
    """For each: 1 where it holds, 0 where it fails, and a gap where it does neither."""


def policy_answers(engine: Engine, book: PolicyBook) -> PolicyAnswers:
    to, policy = engine.language, book.policy
    formulas = policy.formulas
    names = _names(book.every_formula)
    fields = book.as_read(policy.field_sets.well_formed)
    known = operands(engine, [field for field in fields if field.name in names])
    known |= {name: Value(engine.constant(name, value)) for name, value in formulas.constants.items()}

    by_model = _model_readings(engine, book, names)
    is_scored = _flag(
        to, "scored", to.all_of(accepted(engine, fields), *(to.is_given(by_model[x]) for x in book.books))
    )
    for name, reading in by_model.items():
        # A model says nothing of a row that another refuses.
        known[name] = Value(to.define(name, to.choose([(is_scored, reading)], to.gap)))
    for name, formula in (formulas.derived | formulas.outputs).items():
        if name in names or name in formulas.outputs:
            known[name] = translated(to, name, formula, known, has_bands=False)
    rules = [translated(to, f"rule {number}", own, known).text for number, own in enumerate(formulas.conditions, 1)]

    columns = {name: _output(to, formula, known[name], is_scored) for name, formula in formulas.outputs.items()}
    columns |= {alias: known[alias].text for alias in book.books}
    is_answered = _is_answered(engine, policy, fields, is_scored)
    if policy.spec.decisions:
        decision = _decision(to, policy, rules, is_scored)
        columns = {DECISION: to.choose([(is_answered, decision)], to.gap)} | columns
    if rules:
        held = [to.choose([(f"{own} = 1", to.text(f"{number} "))], to.text("")) for number, own in enumerate(rules, 1)]
        columns[RULES] = to.choose([(is_answered, to.joined(held))], to.gap)
    return PolicyAnswers(columns, is_answered, rules)


def _flag(to: Language, name: str, condition: str) -> str:
    """The same condition, computed once."""
    return f"{to.define(name, to.choose([(condition, '1')], '0'))} = 1"


def _model_readings(engine: Engine, book: PolicyBook, names: set[str]) -> dict[str, str]:
    """Each model's value, and whatever else of it is among `names`."""
    found = {}
    for alias, own in book.books.items():
        answers = tariff_answers(engine, own, book.as_read(book.policy.field_sets.by_model[alias]), alias)
        for name, slot in readings(alias, book.policy.models[alias]).items():
            if name == alias or name in names:
                found[name] = engine.language.define(f"{alias} {slot.column}", answers[slot.column])
    return found


def _output(to: Language, formula: Formula, value: Value, is_scored: str) -> str:
    pairs = zip(words_of(formula.levels), formula.levels, strict=True)
    labels = [(to.is_word(value.text, to.text(word)), to.text(own.label)) for word, own in pairs if word != own.label]
    if value.may_be_beyond:
        is_scored = to.all_of(is_scored, to.if_given([value.text], f"ABS({value}) < {to.number(BEYOND)}"))
    return to.choose([(is_scored, to.choose(labels, value.text))], to.gap)


def _is_answered(engine: Engine, policy: Policy, fields: Sequence[Field], is_scored: str) -> str:
    to = engine.language
    if policy.spec.unscorable is None:
        return is_scored
    condition = accepted(engine, fields)
    if policy.conventions.refuses_blank:
        is_blank = to.all_of(*(engine.is_gap(field) for field in fields if field.role == "input"))
        condition = to.all_of(condition, to.any_of(is_scored, f"NOT({is_blank})"))
    return _flag(to, "answered", condition)


def _decision(to: Language, policy: Policy, rules: Sequence[str], is_scored: str) -> str:
    spec = policy.spec
    assert spec.otherwise is not None
    undecided = to.text(spec.undecided)
    by_rule = [(f"{own} = 1", to.text(rule.decision)) for own, rule in zip(rules, spec.rules, strict=True)]
    first = to.define("first rule", to.choose(by_rule, to.text(spec.otherwise)), "The first rule that holds decides.")

    cases: Cases = []
    for own, rule in zip(rules, spec.rules, strict=True):
        differs = f"NOT({to.is_word(first, to.text(rule.decision))})"
        cases += [(f"{own} = 1", first), (to.all_of(to.is_gap(own), differs), undecided)]
    remark = "Unless an earlier one meets a gap, and would decide otherwise."
    decision = to.define("decided", to.choose(cases, first), remark) if rules else first
    if spec.unscorable is None:
        return decision
    stands = _standing_unscored(to, spec, rules, decision) if policy.conventions.decides_unscored else []
    return to.choose([(to.any_of(is_scored, *stands), decision)], undecided)


def _standing_unscored(to: Language, spec: PolicySpec, rules: Sequence[str], decision: str) -> list[str]:
    """The conditions on which a row that a model refuses keeps its decision."""
    conditions = []
    for word in dict.fromkeys(rule.decision for rule in spec.rules if spec.stands_unscored(rule.decision)):
        is_ruled = [f"{own} = 1" for own, rule in zip(rules, spec.rules, strict=True) if rule.decision == word]
        is_word = to.is_word(decision, to.text(word))
        conditions.append(to.all_of(is_word, to.any_of(*is_ruled)) if word == spec.otherwise else is_word)
    return conditions
