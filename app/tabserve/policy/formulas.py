"""Checking a policy's outputs and rules against its fields and models."""

from __future__ import annotations

import keyword
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from tabserve.common.errors import TabserveError, listing, shorten
from tabserve.common.names import did_you_mean, letters
from tabserve.fields.field import Field, Level
from tabserve.formulas import Arithmetic, Formula
from tabserve.formulas.running import computing
from tabserve.formulas.tree import WITH_CODES, Node, names_in
from tabserve.model.model import Model
from tabserve.policy.file import PolicyFile
from tabserve.policy.readings import ATTRIBUTES, readings, standing_for
from tabserve.policy.spec import Rule

_RESERVED = re.compile(r"decision|rules|warnings|error|adverse_reasons|true|false|reason_(code_)?\d+|effect_.*")


class PolicyFormulas:
    def __init__(
        self, file: PolicyFile, fields: Sequence[Field], models: Mapping[str, Model], arithmetic: Arithmetic
    ) -> None:
        self._arithmetic = arithmetic
        self._models = models
        self._known = [field for field in fields if not field.is_ignored]
        ignored = [field.name for field in fields if field.is_ignored]
        self._barred = dict.fromkeys(ignored, "ignored by the models and not listed under [fields]")
        self._barred |= dict.fromkeys(file.spec.outputs, "not computed until here or further down")

        self.titles = {field.name: field.shown_title for field in self._known}
        """Of the fields."""
        self._sources = {name + ending: [name] for name in self.titles for ending in ("", WITH_CODES)}
        self._taken = {letters(text): field.name for field in self._known for text in (field.column, field.name)}

        for alias, model in models.items():
            with file.reading("models", alias):
                self._add_model(alias, model)
        self.constants = {name: np.float64(number) for name, number in file.spec.constants.items()}
        for name in self.constants:
            with file.reading("constants", name):
                self._add(name, "number", ())
                self._sources[name] = []
        with file.reading("models"):
            self.derived = self._derived_fields(set(file.spec.outputs))
        self.outputs: dict[str, Formula] = {}
        for name, text in file.spec.outputs.items():
            with file.reading("outputs", name):
                self.outputs[name] = self._output(name, text)
        self.conditions: list[Formula] = []
        for position, rule in enumerate(file.spec.rules):
            with file.reading("rules", position, "when"):
                self.conditions.append(self._condition(rule))
            with file.reading("rules", position, "reasons_from"):
                self._require_reasons(rule.reasons_from)
        self._computing = {name: computing(each.program) for name, each in (self.derived | self.outputs).items()}

    def compute(self, values: dict[str, Any]) -> dict[str, Any]:
        """Adds the derived fields, the outputs, and each constant that is not among the fields' and models' values.

        NumPy's warnings are left to the caller to silence.
        """
        for name, constant in self.constants.items():
            values.setdefault(name, constant)
        for name, compute in self._computing.items():
            values[name] = compute(values)
        return values

    def sources(self, node: Node) -> list[str]:
        """The fields and models that it reads, itself or through other formulas."""
        return list(dict.fromkeys(source for name in names_in(node) for source in self._sources[name]))

    def _add_model(self, alias: str, model: Model) -> None:
        labels = standing_for(model).labels
        self._add(alias, "category" if labels else "number", [Level(code=x, label=x) for x in labels])
        names = readings(alias, model)
        self._sources |= {name: [alias] for name in names}
        for attribute, owners in ATTRIBUTES.items():
            name = f"{alias}.{attribute}"
            if name in names:
                self._known.append(Field(name=name, column=name, type="number"))
            else:
                self._barred[name] = f"only for {owners}"

    def parse(self, text: str) -> Formula:
        return Formula.parse(text, self._known, self._barred, reads_codes=True, arithmetic=self._arithmetic)

    def _derived_fields(self, outputs: set[str]) -> dict[str, Formula]:
        """The models' derived fields can be read too, up to the first whose name could mean two things."""
        stated = dict.fromkeys(
            (field.name, field.formula) for model in self._models.values() for field in model.derived
        )
        meanings = Counter([*outputs, *(field.name for field in self._known), *(name for name, _ in stated)])
        derived = {}
        for name, text in takewhile(lambda pair: meanings[pair[0]] == 1, stated):
            derived[name] = Formula.parse(text or "", self._known, arithmetic=self._arithmetic)
            self._known.append(Field(name=name, column=name, type=derived[name].type, formula=text))
            self._taken.setdefault(letters(name), name)
            self._sources[name] = self.sources(derived[name].tree)
        return derived

    def _add(self, name: str, kind: str, levels: Sequence[Level], formula: str | None = None) -> None:
        if not name.isidentifier() or keyword.iskeyword(name) or _RESERVED.fullmatch(name.casefold()):
            raise TabserveError(f"'{shorten(name)}' cannot be a name here. Choose another word, such as net_premium.")
        if owner := self._taken.get(letters(name)):
            raise TabserveError(f"The name '{name}' is taken by '{owner}'. Choose another.")
        self._taken[letters(name)] = name
        described = {"name": name, "column": name, "type": kind, "categories": levels, "formula": formula}
        self._known.append(Field.model_validate(described))
        self._barred.pop(name, None)

    def _output(self, name: str, text: str) -> Formula:
        formula = self.parse(text)
        if formula.type == "date":
            raise TabserveError(f"'{name}' is a date, but an output is a number, a condition or a category.")
        self._add(name, formula.type, formula.levels, text)
        self._sources[name] = self.sources(formula.tree)
        return formula

    def _condition(self, rule: Rule) -> Formula:
        formula = self.parse(rule.when)
        if formula.type != "flag":
            raise TabserveError(f"'when' must be true or false, but {shorten(rule.when)} is a {formula.type}.")
        return formula

    def _require_reasons(self, alias: str | None) -> None:
        if alias is None:
            return
        if alias not in self._models:
            hint = did_you_mean(alias, self._models) or f" They are {listing(list(self._models))}."
            raise TabserveError(f"'{shorten(alias)}' is not one of the [models].{hint}")
        if not self._models[alias].family.has_adverse_answers:
            raise TabserveError(f"'{alias}' has no adverse reasons, which take a model of two classes.")
