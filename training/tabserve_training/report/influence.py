"""Which fields move the answer, and how."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.features.distance import Distances
from tabserve.fields.field import Field
from tabserve.fields.rows import Rows
from tabserve.model.model import Model
from tabserve_training.data.summaries import is_categorical, is_in_order
from tabserve_training.data.target.wording import shown_outputs
from tabserve_training.evaluation.audit import large_cohorts

_IMPORTANCE_CELLS = 24_000
_CURVE_POINTS = 12
_CURVE_LEVELS = 10
_ROWS_A_STEP = 200


@dataclass(frozen=True)
class Response:
    """Each point is a set of the table's own rows: a category, or a range of a number."""

    field: Field
    names: list[str]
    positions: Floats
    """`[points]`: the field's median in each."""
    means: Floats
    """`[points, curves]`: the mean answer, with one curve for each class that the family shows."""
    own_effect: Floats | None
    """`[points]`: what is left of a single curve when the other fields do not move with this one.

    None where there are no other fields.
    """


class Influence:
    def __init__(self, model: Model, rows: Rows, weight: Floats) -> None:
        """`rows` are the table's in random order, and `weight` is `[rows]`."""
        self._model = model
        self._distances = Distances(model.inputs)
        self._values = self._distances.measure(rows.values)
        self._texts = rows.texts
        self._weight = weight
        self._answers = self._answer(self._values)
        self._shown = list(shown_outputs(model.family))

    def importance(self) -> dict[int, float]:
        """By the field's position, largest first: the mean change in the answer when it is shuffled."""
        fields = self._values.shape[1]
        count = np.clip(_IMPORTANCE_CELLS // fields, 100, 2000)
        rows, before = self._values[:count], self._answers[:count]
        changes = {}
        for position in range(fields):
            shuffled = rows.copy()
            shuffled[:, position] = np.roll(rows[:, position], 1)
            moves = np.abs(self._answer(shuffled) - before).max(axis=1)
            changes[position] = float(moves.mean())
        return dict(sorted(changes.items(), key=lambda change: -change[1]))

    def response(self, position: int) -> Response | None:
        """None where too few rows share a value to show any."""
        field = _as_measured(self._model.inputs[position])
        column = field.without_special(self._values[:, position])
        cohorts = {} if field.type == "text" else _points(field, column)
        if not cohorts:
            return None
        parts = list(cohorts.values())
        positions = np.array([np.median(column[rows]) for rows in parts])
        means = np.array([self._mean_answer(rows) for rows in parts])
        # Not for a date, whose steps would fall on any day of the week.
        is_separable = len(self._shown) == 1 and field.type in ("number", "integer")
        own_effect = self._own_effect(position, parts) if is_separable and len(self._model.inputs) > 1 else None
        return Response(field, list(cohorts), positions, means, own_effect)

    def _answer(self, values: Floats) -> Floats:
        """From `[rows, inputs]` to `[rows, outputs]`, for one unit of any exposure."""
        rows = Rows(self._distances.undo(values), texts=self._texts)
        columns = self._model.score(rows).columns
        return self._model.family.expected(columns).reshape(len(values), -1)

    def _mean_answer(self, rows: Indices) -> Floats:
        """`[curves]`."""
        means: Floats = np.average(self._answers[rows], axis=0, weights=self._weight[rows])
        return means[self._shown]

    def _own_effect(self, position: int, parts: list[Indices]) -> Floats:
        """Accumulated local effects: each step moves only the rows beside it, so no row is made unlike real ones."""
        (output,) = self._shown
        steps = [0.0]
        for neighbours in pairwise(parts):
            rows = np.concatenate([part[:_ROWS_A_STEP] for part in neighbours])
            start, end = self._values[rows], self._values[rows]
            start[:, position], end[:, position] = (self._spread(position, part, len(rows)) for part in neighbours)
            changes = self._answer(end) - self._answer(start)
            steps.append(np.average(changes[:, output], weights=self._weight[rows]))

        path = np.cumsum(steps)
        sizes = [self._weight[rows].sum() for rows in parts]
        (level,) = self._mean_answer(np.concatenate(parts))
        centred = path - np.average(path, weights=sizes) + level
        answers = self._answers[:, output]
        effect: Floats = np.clip(centred, answers.min(), answers.max())
        return effect

    def _spread(self, position: int, rows: Indices, count: int) -> Floats:
        """`[count]` values that stand for the field in these rows. Its median alone would miss a long tail."""
        shares = (np.arange(count) + 0.5) / count
        column = self._values[rows, position]
        spread: Floats = np.quantile(column, shares, weights=self._weight[rows], method="inverted_cdf")
        return spread


def _as_measured(field: Field) -> Field:
    """A date that counts as its distance from another is drawn as that number."""
    if not field.measured_from:
        return field
    return field.model_copy(update={"type": "number", "unit": f"days after {field.measured_from}"})


def _points(field: Field, column: Floats) -> dict[str, Indices]:
    """The commonest categories, or a number's ranges in rising order."""
    cohorts = large_cohorts(field, column, _CURVE_POINTS)
    if not is_categorical(field):
        return {name: rows for name, rows in cohorts.items() if not np.isnan(column[rows[0]])}
    if is_in_order(field):
        return cohorts
    by_size = sorted(cohorts, key=lambda name: -len(cohorts[name]))
    return {name: rows for name, rows in cohorts.items() if name in by_size[:_CURVE_LEVELS]}
