"""A model's example rows, and what the model really answers to them."""

from __future__ import annotations

import random
from collections.abc import Iterator
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from tabserve.common.errors import Problem
from tabserve.fields.field import Field
from tabserve.model.predictions import Answer, Predictions
from tabserve.store.stored import StoredPredictor

_TRIED_ROWS = 100


@dataclass(frozen=True)
class Case:
    row: Answer
    answer: Answer


@dataclass(frozen=True)
class Example:
    model: StoredPredictor
    row: Answer
    plain: Predictions
    explained: Predictions
    declined: Case | None
    """Its answer is explained."""
    warned: Case | None

    @property
    def problems(self) -> list[Problem]:
        """What is said of the row when its first input is of no use."""
        spoilt: Answer = self.row | {self.model.inputs[0].name: []}
        return self.model.check.rows([spoilt]).problems[0]


_SCORED: WeakKeyDictionary[StoredPredictor, tuple[Predictions, Predictions, Case | None, Case | None]] = (
    WeakKeyDictionary()
)


def example_of(model: StoredPredictor) -> Example:
    """It is scored once for each version, and is not counted as traffic."""
    fields = {field.name: field for field in model.fields}
    row = {name: _as_documented(fields[name], value) for name, value in model.example.items()}
    if model not in _SCORED:
        plain, explained = (model.score(model.check.row(row), explain=explain) for explain in (False, True))
        _SCORED[model] = plain, explained, _declined(model, row), _warned(model, row)
    return Example(model, row, *_SCORED[model])


def _declined(model: StoredPredictor, row: Answer) -> Case | None:
    """The example with as few other ordinary values as it takes, if any will do."""
    if "reason_1" not in model.table_columns(explain=True):
        return None
    choices = _ordinary_values(model)
    generator = random.Random(0)
    rows = []
    for number in range(_TRIED_ROWS):
        changed = generator.sample(list(choices), min(number // 5, len(choices)))
        rows.append(row | {name: generator.choice(choices[name]) for name in changed})
    declines = [case for case in _cases(model, rows, explain=True) if case.answer.get("adverse_reasons")]
    return min(declines, key=lambda case: len(case.answer["warnings"]), default=None)


def _ordinary_values(model: StoredPredictor) -> dict[str, list[object]]:
    choices: dict[str, list[object]] = {}
    for field in model.inputs:
        if field.type == "flag":
            choices[field.name] = [True, False]
        elif field.type == "category":
            choices[field.name] = [level.label for level in field.categories]
        elif field.type in ("number", "integer") and field.name in model.distributions:
            choices[field.name] = [field.show(edge) for edge in model.distributions[field.name].edges]
    return {name: values for name, values in choices.items() if values}


def _warned(model: StoredPredictor, row: Answer) -> Case | None:
    """The example with one value at its limit, or else left out."""
    numbers = [field for field in model.inputs if field.type in ("number", "integer")]
    changes: list[Answer] = [{field.name: field.show(field.max)} for field in numbers if field.max is not None]
    changes += [{field.name: None} for field in model.inputs if field.optional]
    cases = _cases(model, [row | change for change in changes[:_TRIED_ROWS]], explain=False)
    return next((case for case in cases if case.answer["warnings"]), None)


def _cases(model: StoredPredictor, rows: list[Answer], *, explain: bool) -> Iterator[Case]:
    """Of the rows that the model accepts."""
    predictions = model.score(model.check.rows(list(rows)), explain=explain)
    accepted = [row for position, row in enumerate(rows) if position not in predictions.refused]
    for row, answer in zip(accepted, predictions.answers(), strict=True):
        yield Case(row, model.identity | answer)


def _as_documented(field: Field, value: object) -> object:
    """A request may spell a value in several ways, and the schema names one."""
    if field.type == "flag":
        return str(value).lower() in ("true", "1", "yes", "y")
    if field.type == "category":
        labels = {level.code: level.label for level in field.categories}
        spelled = str(value)
        return spelled if spelled in labels.values() else labels.get(spelled, spelled)
    return value
