"""A model's example row, and what the model really answers to it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

from tabserve.common.errors import Problem
from tabserve.fields.field import Field
from tabserve.model.predictions import Answer, Predictions
from tabserve.store.stored import StoredModel

_PREDICTIONS: WeakKeyDictionary[StoredModel, Predictions] = WeakKeyDictionary()


@dataclass(frozen=True)
class Example:
    model: StoredModel
    row: Answer
    explained: Predictions

    @property
    def plain(self) -> Predictions:
        return replace(self.explained, reasons=None)

    @property
    def problems(self) -> list[Problem]:
        """What is said of the row when its first input is of no use."""
        spoilt: Answer = self.row | {self.model.inputs[0].name: []}
        return self.model.check.rows([spoilt]).problems[0]


def example_of(model: StoredModel) -> Example:
    """It is scored once for each version, and is not counted as traffic."""
    fields = {field.name: field for field in model.fields}
    row = {name: _as_documented(fields[name], value) for name, value in model.example.items()}
    if model not in _PREDICTIONS:
        _PREDICTIONS[model] = model.score(model.check.row(row), explain=True)
    return Example(model, row, _PREDICTIONS[model])


def _as_documented(field: Field, value: object) -> object:
    """A request may spell a value in several ways, and the schema names one."""
    if field.type == "flag":
        return str(value).lower() in ("true", "1", "yes", "y")
    if field.type == "category":
        labels = {level.code: level.label for level in field.categories}
        spelled = str(value)
        return spelled if spelled in labels.values() else labels.get(spelled, spelled)
    return value
