"""Whether a rule that takes its reasons from a model holds because of that model, or for another cause."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tabserve.families.binary import POSITIVE, Binary
from tabserve.fields.rows import Rows
from tabserve.formulas.running import Test, Values, testing
from tabserve.formulas.tree import Node, Operation
from tabserve.model.model import Model
from tabserve.policy.formulas import PolicyFormulas
from tabserve.policy.readings import readings_at
from tabserve.policy.spec import Rule


@dataclass(frozen=True, slots=True)
class Cause:
    is_model: bool
    fields: tuple[str, ...] | None = None
    """The titles of the fields that make the rule hold whatever the model says. None if it has no such cause."""


@dataclass(frozen=True, slots=True)
class _Branch:
    """One side of a rule's `or`, or the whole rule."""

    test: Test
    is_cut_off: bool
    """Whether it needs a condition on the model alone."""
    fields: tuple[str, ...]


class Causes:
    """The model is a cause where a cut-off on it is passed, or where the rule would not hold at the usual risk."""

    def __init__(self, rules: Sequence[Rule], formulas: PolicyFormulas, models: Mapping[str, Model]) -> None:
        self._formulas = formulas
        self._models = models
        self._rules: dict[int, tuple[str, list[_Branch]]] = {}
        """By number, those that can hold for another cause."""
        self._starts: dict[int, int] = {}
        self.count = 0
        """Of `signs`."""
        for number, (rule, condition) in enumerate(zip(rules, formulas.conditions, strict=True), 1):
            if alias := rule.reasons_from:
                branches = [self._branch(node, alias) for node in _parts(condition.program, "or")]
                if not all(branch.is_cut_off for branch in branches):
                    self._rules[number], self._starts[number] = (alias, branches), self.count
                    self.count += 1 + len(branches)

    @property
    def mixed_rules(self) -> list[int]:
        return list(self._rules)

    def _branch(self, node: Node, alias: str) -> _Branch:
        is_cut_off = any(self._formulas.sources(part) == [alias] for part in _parts(node, "and"))
        titles = self._formulas.titles
        return _Branch(testing(node), is_cut_off, tuple(titles[x] for x in self._formulas.sources(node) if x in titles))

    def signs(self, values: Values) -> Iterator[Any]:
        """For each rule, where the model is a cause, and then where each branch holds without it."""
        at_usual = {alias: self._formulas.compute({**values, **usual}) for alias, usual in self._usual_readings.items()}
        for alias, branches in self._rules.values():
            is_model = self._answers_adversely(alias, values)
            others = []
            for branch in branches:
                holds, _ = branch.test(values)
                still = np.False_ if branch.is_cut_off else branch.test(at_usual[alias])[0]
                is_model = is_model | (holds & ~still)
                others.append(holds & still)
            yield from (is_model, *others)

    def of(self, number: int, signs: bytes) -> Cause | None:
        """For a rule that holds, from one row's `signs`. None for one that is not among `mixed_rules`."""
        if number not in self._rules:
            return None
        _, branches = self._rules[number]
        is_model, *others = signs[self._starts[number] : self._starts[number] + 1 + len(branches)]
        fields = [field for branch, holds in zip(branches, others, strict=True) if holds for field in branch.fields]
        return Cause(bool(is_model), tuple(dict.fromkeys(fields)) if any(others) else None)

    def _answers_adversely(self, alias: str, values: Values) -> Any:
        family = self._models[alias].family
        assert isinstance(family, Binary)
        threshold = family.target.threshold
        return values[alias] >= threshold if family.adverse == POSITIVE else values[alias] < threshold

    @cached_property
    def _usual_readings(self) -> dict[str, Values]:
        aliases = {alias for alias, _ in self._rules.values()}
        return {alias: readings_at(alias, self._models[alias], _usual_risk(self._models[alias])) for alias in aliases}


def _usual_risk(model: Model) -> Any:
    """That of those whom its reasons compare an applicant with. Any row's reasons start there."""
    row = Rows(np.zeros((1, len(model.inputs))))
    row.texts = {position: [""] for position, field in enumerate(model.inputs) if field.type == "text"}
    reasons = model.score(row, explain=True).reasons
    assert reasons and isinstance(model.family, Binary)
    return reasons.starts[0] if model.family.adverse == POSITIVE else 1 - reasons.starts[0]


def _parts(node: Node, word: str) -> list[Node]:
    if isinstance(node, Operation) and node.operator == word:
        return [part for operand in node.operands for part in _parts(operand, word)]
    return [node]
