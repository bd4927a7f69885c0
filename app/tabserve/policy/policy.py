"""The way from rows to a policy's answers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families.shape import Columns, Shape, Slot
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.fields.validation import Validator
from tabserve.formulas.running import computing
from tabserve.formulas.tree import WITH_CODES
from tabserve.model.model import Model
from tabserve.model.predictions import Predictions
from tabserve.model.predictor import Predictor
from tabserve.policy.checking import PolicyValidator
from tabserve.policy.conventions import Conventions
from tabserve.policy.decisions import Decisions, adverse_columns, effect_column
from tabserve.policy.fields import PolicyFields, with_gap_marks
from tabserve.policy.file import PolicyFile
from tabserve.policy.formulas import PolicyFormulas, standing_for
from tabserve.policy.reasons import complete_reasons
from tabserve.policy.row_warnings import add_warnings
from tabserve.policy.rules import Rules, Verdict
from tabserve.policy.spec import is_decline
from tabserve.reasons.adverse import MOST_REASONS

_FORMULA_COST = 100  # multiply-adds that a formula is worth, for one row


class Policy(Predictor):
    def __init__(
        self, file: PolicyFile, models: Mapping[str, Model], identities: Mapping[str, Shape], conventions: Conventions
    ) -> None:
        """Raises `PolicyError`. `identities` is what an answer says of each model, besides its value."""
        self.spec = file.spec
        self._models = models
        self._fields = PolicyFields(file, models)
        self._formulas = formulas = PolicyFormulas(file, self._fields.well_formed, models, conventions.arithmetic)
        self._rules = Rules(self.spec, formulas.conditions)
        self._standing = {alias: standing_for(model) for alias, model in models.items()}
        Predictor.__init__(self, self._fields.stated, self._shape(identities))

        every_formula = [*formulas.outputs.values(), *formulas.conditions]
        computed = formulas.derived | formulas.outputs
        self._computed = {name: computing(formula.program) for name, formula in computed.items()}
        names = {name for formula in (*computed.values(), *formulas.conditions) for name in formula.names}
        self._read = [
            (field, position)
            for position, field in enumerate(self.inputs)
            if names & {field.name, field.name + WITH_CODES}
        ]
        self._exposure = next((field.name for field in self.fields if field.role == "exposure"), None)
        self._most_reasons = {explain: self._count_reasons(explain) for explain in (False, True)}
        self._declines_undecided = is_decline(self.spec.undecided)
        self.cost = sum(model.cost for model in models.values()) + _FORMULA_COST * len(every_formula)
        self.last_digit = max(model.last_digit for model in models.values())
        if self.spec.decisions:
            self.lists = (*self.lists, "rules", "adverse_reasons")

    def _shape(self, identities: Mapping[str, Shape]) -> Shape:
        shape: Shape = {"decision": Slot("decision", self.spec.decisions)} if self.spec.decisions else {}
        outputs: Shape = {}
        for name, formula in self._formulas.outputs.items():
            outputs[name] = Slot(name, tuple(level.label for level in formula.levels), optional=True)
        models: Shape = {}
        for alias, slot in self._standing.items():
            models[alias] = identities[alias] | {"value": replace(slot, column=alias, optional=True)}
        return shape | {"outputs": outputs, "models": models}

    def _count_reasons(self, explain: bool) -> int | None:
        if not self.spec.decisions:
            return None
        return self._rules.most_reasons(MOST_REASONS if explain else 0)

    def validator(self, fields: Sequence[Field]) -> Validator:
        """What is a gap to one model is a gap to all, unless it is a special code of theirs."""
        marks = {field.name: field.missing for field in fields}

        def marked(own: Iterable[Field]) -> list[Field]:
            return [with_gap_marks(field, marks.get(field.name, field.missing)) for field in own]

        models = []
        for alias, model in self._models.items():
            given = {field.name for field in self._fields.by_model[alias] if field.is_read}
            models.append((Validator(marked(model.fields)), given))
        form = marked(self._fields.well_formed)
        return PolicyValidator(form, models, lenient=self.spec.unscorable is not None)

    def reason_columns(self, *, explain: bool) -> dict[str, type]:
        most = self._most_reasons[explain]
        types: dict[str, type] = {} if most is None else dict.fromkeys(["rules", *adverse_columns(most)], str)
        for alias, model in self._models.items():
            names = [effect_column(alias, name) for name in model.reason_columns(explain=explain)]
            types |= dict.fromkeys(filter(None, names), float)
        return types

    def score(self, rows: Rows, *, explain: bool = False) -> Decisions:
        accepted = rows.take(rows.accepted()) if rows.problems else rows
        count = len(accepted)
        refused = list(accepted.warnings)  # checking warns only of what a model refuses
        scored = np.delete(np.arange(count), refused) if refused else np.arange(count)
        parts = {}
        for (alias, model), part in zip(self._models.items(), accepted.parts, strict=True):
            parts[alias] = model.score(part.take(scored) if refused else part, explain=explain)

        values = self._values(accepted, parts, scored)
        with np.errstate(all="ignore"):
            for name, compute in self._computed.items():
                values[name] = compute(values)
            verdicts, verdict_of = self._rules.apply(values, count)
        if refused:
            verdict_of[refused] = len(verdicts)
            verdicts.append(Verdict(self.spec.undecided))

        decisions = Decisions(
            self.shape,
            self._columns(values, verdicts, verdict_of, refused),
            replace(accepted, warnings={row: list(causes) for row, causes in accepted.warnings.items()}),
            rows.problems,
            parts=parts,
            scored=scored,
            verdicts=verdicts,
            verdict_of=verdict_of,
            most_reasons=self._most_reasons[explain],
            explained=explain,
        )
        add_warnings(decisions, self._formulas, values)
        complete_reasons(decisions, causes_too=self._declines_undecided)
        return decisions

    def _values(self, rows: Rows, parts: Mapping[str, Predictions], scored: Indices) -> dict[str, Any]:
        """What formulas read: columns, or a single row's scalars."""
        values = {}
        for field, position in self._read:
            values[field.name] = field.without_special(rows.values[:, position])
            if field.special:
                values[field.name + WITH_CODES] = rows.values[:, position]
        if self._exposure and rows.exposure is not None:
            values[self._exposure] = rows.exposure
        for alias, slot in self._standing.items():
            cells = parts[alias].columns[slot.column]
            values[alias] = np.full(len(rows), np.nan)
            values[alias][scored] = list(map(slot.labels.index, cells)) if slot.labels else cells
        return {name: column[0] for name, column in values.items()} if len(rows) == 1 else values

    def _columns(
        self, values: Mapping[str, Any], verdicts: Sequence[Verdict], verdict_of: Indices, refused: list[int]
    ) -> Columns:
        """A row that a model refuses gets no output at all, lest a part of a price be taken for the price."""
        columns: Columns = {}
        slots = self.slots
        if self.spec.decisions:
            columns["decision"] = np.array([verdict.decision for verdict in verdicts], dtype=object)[verdict_of]
            slots = slots[1:]
        numbers = np.empty((len(slots), len(verdict_of)))
        for position, slot in enumerate(slots):
            numbers[position] = values[slot.column]
        numbers[np.isinf(numbers)] = np.nan
        if refused:
            numbers[:, refused] = np.nan
        for slot, cells in zip(slots, numbers, strict=True):
            columns[slot.column] = _labelled(cells, slot.labels) if slot.labels else cells
        return columns


def _labelled(positions: Floats, labels: Sequence[str]) -> Any:
    return np.array([*labels, None], dtype=object)[np.fmin(positions, len(labels)).astype(np.intp)]
