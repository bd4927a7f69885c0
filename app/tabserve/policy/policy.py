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
from tabserve.formulas.tree import WITH_CODES
from tabserve.model.model import Model
from tabserve.model.predictions import Predictions
from tabserve.model.predictor import Predictor
from tabserve.policy.causes import Causes
from tabserve.policy.checking import PolicyValidator
from tabserve.policy.conventions import CURRENT, Conventions
from tabserve.policy.decisions import Decisions, adverse_columns, effect_column
from tabserve.policy.fields import PolicyFields, with_gap_marks
from tabserve.policy.file import PolicyFile
from tabserve.policy.formulas import PolicyFormulas
from tabserve.policy.readings import readings, standing_for
from tabserve.policy.reasons import cite_models, cite_unscorable
from tabserve.policy.row_warnings import add_warnings
from tabserve.policy.rules import Rules, Verdict
from tabserve.policy.spec import is_decline
from tabserve.reasons.adverse import MOST_REASONS

_FORMULA_COST = 100  # multiply-adds that a formula is worth, for one row
_CITING_COST = 200_000  # the same for putting a row's adverse reasons into words
_CITING_PASSES = 10  # explaining a row, against scoring it
_CITED_CELLS = 12  # what one of a model's reasons takes in memory
_CELL_BYTES = 16


class Policy(Predictor):
    def __init__(
        self,
        file: PolicyFile,
        models: Mapping[str, Model],
        identities: Mapping[str, Shape],
        conventions: Conventions = CURRENT,
    ) -> None:
        """Raises `PolicyError`. `identities` is what an answer says of each model, besides its value."""
        self.spec = file.spec
        self.models = models
        self.conventions = conventions
        self.field_sets = PolicyFields(file, models)
        self.formulas = formulas = PolicyFormulas(file, self.field_sets.well_formed, models, conventions.arithmetic)
        self.causes = Causes(self.spec.rules, formulas, models) if conventions.always_cites else None
        self._rules = Rules(self.spec, formulas.conditions, self.causes)
        self._standing = {alias: standing_for(model) for alias, model in models.items()}
        Predictor.__init__(self, self.field_sets.stated, self._shape(identities))

        every_formula = [*formulas.derived.values(), *formulas.outputs.values(), *formulas.conditions]
        names = {name for formula in every_formula for name in formula.names}
        self._read = [
            (field, position)
            for position, field in enumerate(self.inputs)
            if names & {field.name, field.name + WITH_CODES}
        ]
        self._readings = [
            (alias, name, slot)
            for alias, model in models.items()
            for name, slot in readings(alias, model).items()
            if name == alias or name in names
        ]
        self._exposure = next((field.name for field in self.fields if field.role == "exposure"), None)
        self._most_reasons = {explain: self._count_reasons(explain) for explain in (False, True)}
        self._declines_undecided = is_decline(self.spec.undecided)
        cited = {rule.reasons_from for rule in self.spec.rules if rule.reasons_from and conventions.always_cites}
        self._cited = {alias: model for alias, model in models.items() if alias in cited}
        self._cited_cells = _CITED_CELLS * MOST_REASONS * len(self._cited)
        self.worded_cells = len(self.inputs) + len(formulas.outputs) + self._cited_cells
        """Those of a row that can be a warning or a reason of its own, and so far larger than a number."""
        self.cost = sum(model.cost for model in models.values()) + _FORMULA_COST * len(every_formula)
        self.cost += sum(_CITING_COST + _CITING_PASSES * model.cost for model in self._cited.values())
        self.last_digit = max(model.last_digit for model in models.values())
        if self.spec.decisions:
            self.lists = (*self.lists, "rules", "adverse_reasons")

    def _shape(self, identities: Mapping[str, Shape]) -> Shape:
        shape: Shape = {"decision": Slot("decision", self.spec.decisions)} if self.spec.decisions else {}
        outputs: Shape = {}
        for name, formula in self.formulas.outputs.items():
            outputs[name] = Slot(name, tuple(level.label for level in formula.levels), optional=True)
        models: Shape = {}
        for alias, slot in self._standing.items():
            models[alias] = identities[alias] | {"value": replace(slot, column=alias, optional=True)}
        return shape | {"outputs": outputs, "models": models}

    def _count_reasons(self, explain: bool) -> int | None:
        if not self.spec.decisions:
            return None
        most = self._rules.most_reasons(MOST_REASONS if explain or self.conventions.always_cites else 0)
        return min(most, self.conventions.reason_columns or most)

    def row_cells(self) -> int:
        """What a row and its answer take in memory at most, counted in cells."""
        spec = self.spec
        given = sum(len(model.inputs) + len(model.slots) for model in self.models.values())
        listed = len(spec.rules) + 2 * self._rules.most_reasons(0) + self._rules.pattern_bytes // _CELL_BYTES
        texts = [f"{rule.reason}{rule.reason_code}" for rule in spec.rules if rule.reason]
        texts += [slot.column + max(slot.labels, key=len, default="") for slot in self.slots]
        return max(given + len(self.slots) + listed + self._cited_cells, len("".join(texts).encode()) // _CELL_BYTES)

    def validator(self, fields: Sequence[Field]) -> Validator:
        """What is a gap to one model is a gap to all, unless it is a special code of theirs."""
        marks = {field.name: field.missing for field in fields}

        def marked(own: Iterable[Field]) -> list[Field]:
            return [with_gap_marks(field, marks.get(field.name, field.missing)) for field in own]

        models = []
        for alias, model in self.models.items():
            given = {field.name for field in self.field_sets.by_model[alias] if field.is_read}
            models.append((Validator(marked(model.fields)), given))
        form = marked(self.field_sets.well_formed)
        lenient = self.spec.unscorable is not None
        return PolicyValidator(form, models, lenient=lenient, refuses_blank=self.conventions.refuses_blank)

    def reason_columns(self, *, explain: bool) -> dict[str, type]:
        most = self._most_reasons[explain]
        types: dict[str, type] = {} if most is None else dict.fromkeys(["rules", *adverse_columns(most)], str)
        for alias, model in self.models.items():
            names = [effect_column(alias, name) for name in model.reason_columns(explain=explain)]
            types |= dict.fromkeys(filter(None, names), float)
        return types

    def score(self, rows: Rows, *, explain: bool = False) -> Decisions:
        accepted = rows.take(rows.accepted()) if rows.problems else rows
        parts, scored = self.score_models(accepted, explain=explain)
        values = self.given_values(accepted, parts, scored)
        columns, verdicts, verdict_of = self.decide(values, len(accepted), list(accepted.warnings))
        decisions = Decisions(
            self.shape,
            columns,
            replace(accepted, warnings={row: list(causes) for row, causes in accepted.warnings.items()}),
            rows.problems,
            parts=parts,
            scored=scored,
            verdicts=verdicts,
            verdict_of=verdict_of,
            most_reasons=self._most_reasons[explain],
            explained=explain,
        )
        add_warnings(decisions, self.formulas, values)
        if explain or self._cited:
            cite_models(decisions, self.models, for_letter=self.conventions.always_cites)
        if self._declines_undecided:
            cite_unscorable(decisions)
        return decisions

    def score_models(self, rows: Rows, *, explain: bool = False) -> tuple[dict[str, Predictions], Indices]:
        """Each model's answers to the rows that none refuses, and the positions of those."""
        refused = list(rows.warnings)  # checking warns only of what a model refuses
        scored = np.delete(np.arange(len(rows)), refused) if refused else np.arange(len(rows))
        parts = {}
        for (alias, model), part in zip(self.models.items(), rows.parts, strict=True):
            parts[alias] = model.score(part.take(scored) if refused else part, explain=explain)
        return parts, scored

    def decide(self, values: dict[str, Any], rows: int, refused: list[int]) -> tuple[Columns, list[Verdict], Indices]:
        """From `given_values`, to which it adds those of the formulas."""
        with np.errstate(all="ignore"):
            verdicts, verdict_of = self._rules.apply(self.formulas.compute(values), rows, refused)
        if refused and not self.conventions.decides_unscored:
            verdict_of[refused] = len(verdicts)
            verdicts.append(Verdict(self.spec.undecided))
        return self._columns(values, verdicts, verdict_of, refused), verdicts, verdict_of

    def given_values(self, rows: Rows, parts: Mapping[str, Predictions], scored: Indices) -> dict[str, Any]:
        """What formulas read of fields and models: columns, or a single row's scalars."""
        values = {}
        for field, position in self._read:
            values[field.name] = field.without_special(rows.values[:, position])
            if field.special:
                values[field.name + WITH_CODES] = rows.values[:, position]
        if self._exposure and rows.exposure is not None:
            values[self._exposure] = rows.exposure
        for alias, name, slot in self._readings:
            cells = parts[alias].columns[slot.column]
            if slot.labels or len(scored) < len(rows):
                values[name] = np.full(len(rows), np.nan)
                values[name][scored] = list(map(slot.labels.index, cells)) if slot.labels else cells
            else:
                values[name] = cells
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
