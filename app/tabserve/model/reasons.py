"""Why a model gave each row its answer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.families.base import Family, Focus
from tabserve.families.shape import Columns
from tabserve.features.distance import Distances
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.model.shapley import shapley
from tabserve.model.wording import adverse_message

MOST_ADVERSE_REASONS = 4
_LEAST_HARM = 1e-6  # a smaller change of probability is rounding


@dataclass(frozen=True, slots=True)
class Reasons:
    explainer: Explainer
    values: Floats
    """`[rows, inputs]`."""
    focus: list[Focus]
    starts: Floats
    """`[rows]`: what is explained, for the typical row."""
    effects: Floats
    """`[rows, inputs]`. A row's add up to the way from its start to its answer."""

    def answer(self, row: int) -> dict[str, Any]:
        """The keys that reasons add to a row's answer."""
        focus = self.focus[row]
        effects = self.effects[row]
        opposes = effects * focus.toward <= 0
        order = np.lexsort((-np.abs(effects), opposes))
        reasons = [self._reason(row, position) for position in order.tolist()]
        answer = {"explains": focus.column, "baseline": float(self.starts[row]), "reasons": reasons}
        if focus.is_adverse:
            answer["adverse_reasons"] = [
                self._reason(row, position) | {"message": message}
                for position, message in self._adverse_messages(row).items()
            ]
        return answer

    def columns(self) -> Columns:
        """The columns that reasons add to a table."""
        columns = dict(zip(self.explainer.effect_columns, self.effects.T, strict=True))
        adverse = np.full((len(self.explainer.adverse_columns), len(self.focus)), None)
        for row, focus in enumerate(self.focus):
            if focus.is_adverse:
                messages = list(self._adverse_messages(row).values())
                adverse[: len(messages), row] = messages
        return columns | dict(zip(self.explainer.adverse_columns, adverse, strict=True))

    def _reason(self, row: int, position: int) -> dict[str, Any]:
        field = self.explainer.inputs[position]
        value = field.show(self.values[row, position])
        return {"field": field.name, "value": value, "effect": float(self.effects[row, position])}

    def _adverse_messages(self, row: int) -> dict[int, str]:
        """By the position of their fields, strongest first."""
        harm = self.effects[row] * self.focus[row].toward
        strongest = np.argsort(-harm, kind="stable")[:MOST_ADVERSE_REASONS].tolist()
        return {
            position: self.explainer.in_words(position, self.values[row])
            for position in strongest
            if harm[position] > _LEAST_HARM
        }


class Explainer:
    def __init__(self, family: Family, inputs: Sequence[Field], baseline: Floats) -> None:
        self.inputs = inputs
        self._family = family
        self._distances = Distances(inputs)
        self._baseline = self._distances.measure(baseline[None])[0]
        self.effect_columns = [f"effect_{field.name}" for field in inputs]
        numbers = range(1, MOST_ADVERSE_REASONS + 1) if family.has_adverse_answers else ()
        self.adverse_columns = [f"reason_{number}" for number in numbers]

    @property
    def column_types(self) -> dict[str, type]:
        return dict.fromkeys(self.effect_columns, float) | dict.fromkeys(self.adverse_columns, str)

    def explain(self, expected: Callable[[Floats], Floats], rows: Rows, columns: Columns) -> Reasons:
        """`expected` is the model as `Link.expected` sees it, from inner values."""
        focus = self._family.focus(columns)

        # A date that counts as a distance keeps it when the event's date is varied, or that would get its effect.
        def of_distances(measured: Floats) -> Floats:
            return expected(self._distances.undo(measured))

        measured = self._distances.measure(rows.values)
        starts, effects = shapley(of_distances, measured, self._baseline, [each.output for each in focus])
        if rows.exposure is not None:
            starts *= rows.exposure
            effects *= rows.exposure[:, None]
        return Reasons(self, rows.values, focus, starts, effects)

    def in_words(self, position: int, row: Floats) -> str:
        value = self._distances.measure(row[None])[0, position]
        return adverse_message(self.inputs[position], value, self._baseline[position])
