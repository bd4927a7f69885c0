"""Checking rows for a policy: once for their form, and then as each of its models would."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

from tabserve.common.errors import MAX_PROBLEMS, InvalidInput, Problem
from tabserve.fields.field import Field
from tabserve.fields.rows import Notice, Rows
from tabserve.fields.validation import Cells, Distinct, Validator

UNSCORABLE = "unscorable"
"""The code of the warning that says why a row was not decided."""

_WELL_FORMED = ("missing", "out_of_limits", "unknown_category")
_READING = attrgetter("name", "categories", "missing", "special", "has_time", "numbered")


class PolicyValidator(Validator):
    """Its `Rows` have a part for each model. Where `lenient`, a model's refusal is a warning and not a problem."""

    def __init__(
        self,
        fields: Sequence[Field],
        models: Sequence[tuple[Validator, set[str]]],
        *,
        lenient: bool,
        refuses_blank: bool,
    ) -> None:
        """`models` holds each one's validator, and the names of the fields that it is given."""
        super().__init__(fields)
        self._form = Validator(fields)
        self._models = models
        self._lenient = lenient
        self._refuses_blank = refuses_blank
        self._field_names = frozenset(field.name for field in fields)
        self._given = set().union(*(names for _, names in models))
        # A single row's cells are read once: what a model has read as the form would is taken from that model.
        readers = [check for check, _ in models]
        has_text = any(field.type == "text" for field in self.inputs)
        alike = [] if has_text else [field for field in self.inputs if _position(field, readers) is not None]
        self._rest = Validator(
            [each.model_copy(update={"role": "ignored"}) if each in alike else each for each in fields]
        )
        self._order = np.array([_position(field, [self._rest, *readers]) for field in self.inputs], dtype=np.intp)

    def row(self, row: object) -> Rows:
        try:
            checked = self._rest.row(row)
            cells = self._by_name(row)
            parts = [check.row({name: cells.get(name) for name in names}) for check, names in self._models]
        except InvalidInput:
            checked = self.rows([row])
            if checked.problems:
                raise InvalidInput(checked.problems[0]) from None
            return checked
        checked.values = np.concatenate([each.values for each in (checked, *parts)], axis=1).take(self._order, axis=1)
        checked.warnings = {}
        checked.parts = tuple(parts)
        return checked

    def rows(self, rows: Sequence[Any]) -> Rows:
        checked = self._form.rows(rows)
        named = list(map(self._by_name, rows))
        columns = {name: [cells.get(name) for cells in named] for name in self._given}
        return self._with_parts(checked, columns, MAX_PROBLEMS)

    def columns(self, columns: Mapping[str, Cells | Distinct], rows: int, most_problems: int | None = None) -> Rows:
        return self._with_parts(self._form.columns(columns, rows, most_problems), columns, most_problems)

    def _by_name(self, row: Any) -> Mapping[str, object]:
        if not isinstance(row, dict | Mapping):
            return {}
        if self._field_names.issuperset(row):
            return row
        return {name: row[key] for key in row if self.knows(key) for name in self.resolve([key])[0]}

    def _with_parts(self, checked: Rows, columns: Mapping[str, Cells | Distinct], most_problems: int | None) -> Rows:
        checked.warnings = {}  # the models word their own
        if self._lenient and not checked.problems:
            most_problems = None  # every row will be answered, so each must be read
        parts = []
        for check, names in self._models:
            given = {name: columns[name] for name in names if name in columns}
            part = check.columns(given, len(checked), most_problems)
            for row, problems in part.problems.items():
                for problem in problems:
                    self._note(checked, row, problem)
            part.problems = {}
            parts.append(part)
        checked.parts = tuple(parts)
        if self._refuses_blank and checked.warnings:
            self._refuse_blank(checked)
        return checked

    def _refuse_blank(self, checked: Rows) -> None:
        """No application is empty, so the caller is at fault."""
        for row in np.flatnonzero(np.isnan(checked.values).all(axis=1)).tolist():
            if row in checked.warnings and row not in checked.problems:
                notices = checked.warnings.pop(row)
                checked.problems[row] = [Problem("missing", (each["field"],), each["message"]) for each in notices]

    def _note(self, checked: Rows, row: int, problem: Problem) -> None:
        """A field is spoken of once, however many refuse it."""
        name = str(problem.loc[0])
        if self._lenient and problem.type in _WELL_FORMED:
            notices = checked.warnings.setdefault(row, [])
            if all(notice["field"] != name for notice in notices):
                notices.append(unscorable(name, problem.msg))
        else:
            problems = checked.problems.setdefault(row, [])
            if all(known.loc not in (problem.loc, ()) for known in problems):
                problems.append(problem)


def _position(field: Field, validators: Sequence[Validator]) -> int | None:
    """Among all their inputs, that of the first whose accepted cells have the same inner values as the field's."""
    inputs = (other for validator in validators for other in validator.inputs)
    return next((position for position, other in enumerate(inputs) if _READING(other) == _READING(field)), None)


def unscorable(field: str, message: str) -> Notice:
    return {"field": field, "code": UNSCORABLE, "message": message}
