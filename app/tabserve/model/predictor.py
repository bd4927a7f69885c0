"""What a model and a policy share, so that no transport asks which it has."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from tabserve.families.shape import Shape, slots
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.fields.validation import Validator
from tabserve.model.predictions import Answer, Predictions


class Predictor(ABC):
    """A transport decodes a request, `check` turns it into `Rows`, and `score` turns those into `Predictions`."""

    cost: float
    """Of one row, in multiply-adds."""
    last_digit: float
    """The step that its numbers are rounded to."""
    lists: tuple[str, ...] = ("warnings",)
    """The keys of the lists that every answer has besides its shape."""
    explanation_keys: tuple[str, ...] = ("reasons",)
    """Those that `explain` can add to an answer."""

    def __init__(self, fields: Sequence[Field], shape: Shape) -> None:
        self.fields = tuple(fields)
        self.check = self.validator(fields)
        self.inputs = [field for field in fields if field.role == "input"]
        self.shape = shape
        self.slots = list(slots(shape))

    def validator(self, fields: Sequence[Field]) -> Validator:
        """`fields` are its own, perhaps with more marks for a gap."""
        return Validator(fields)

    @property
    def example(self) -> Answer:
        given = [field for field in self.fields if not field.is_ignored and field.example is not None]
        return {field.name: field.example for field in given}

    @abstractmethod
    def score(self, rows: Rows, *, explain: bool = False) -> Predictions:
        """Answer every row that has no problems."""

    @abstractmethod
    def reason_columns(self, *, explain: bool) -> dict[str, type]:
        """Those of `table_columns` that say why."""

    def table_columns(self, *, explain: bool) -> dict[str, type]:
        """The name and type, `float` or `str`, of each column of `Predictions.table`."""
        types: dict[str, type] = {slot.column: str if slot.labels else float for slot in self.slots}
        return types | self.reason_columns(explain=explain) | {"warnings": str, "error": str}
