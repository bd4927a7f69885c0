"""The one result of scoring, which a transport writes without knowing what kind of model made it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabserve.common.errors import Problem
from tabserve.families.shape import Columns, Shape, fill, slots
from tabserve.fields.rows import Rows
from tabserve.reasons.reasons import Reasons

Answer = dict[str, Any]

_MESSAGE = itemgetter("message")


@dataclass(slots=True)
class Predictions:
    shape: Shape
    columns: Columns
    """One cell for each of `rows`."""
    rows: Rows
    """The rows that were answered, with their warnings."""
    refused: dict[int, list[Problem]]
    """The others, by their position among all that were given."""
    reasons: Reasons | None = None

    def __len__(self) -> int:
        return len(self.rows.values)

    @property
    def is_plain(self) -> bool:
        """Whether an answer holds nothing but its shape and its warnings."""
        return self.reasons is None

    def lists(self) -> dict[str, Mapping[int, Sequence[Any]]]:
        """Those of `Predictor.lists`, each by row. A row may be left out where its list is empty."""
        return {"warnings": self.rows.warnings}

    def reason_columns(self) -> Columns:
        return {} if self.reasons is None else self.reasons.columns()

    def answers(self) -> list[Answer]:
        """Each answered row as JSON shows it."""
        answers = fill(self.shape, self.columns, len(self))
        warnings = self.rows.warnings
        for row, answer in enumerate(answers):
            answer["warnings"] = warnings.get(row) or []
            if self.reasons is not None:
                answer.update(self.reasons.answer(row))
        return answers

    def table(self) -> Columns:
        """One cell for every row that was given. A refused row has NaN or None in each column but `error`."""
        columns = {slot.column: self.columns[slot.column] for slot in slots(self.shape)}
        columns |= self.reason_columns()
        columns["warnings"] = np.full(len(self), None)
        for row, notices in self.rows.warnings.items():
            columns["warnings"][row] = " ".join(map(_MESSAGE, notices))

        errors = np.full(len(self) + len(self.refused), None)
        for row, problems in self.refused.items():
            errors[row] = " ".join(problem.msg for problem in problems)
        if self.refused:
            columns = {name: self._with_gaps(cells) for name, cells in columns.items()}
        return columns | {"error": errors}

    def _with_gaps(self, cells: NDArray[Any]) -> NDArray[Any]:
        answered = np.ones(len(self) + len(self.refused), dtype=bool)
        answered[list(self.refused)] = False
        spread = np.full(len(answered), None if cells.dtype == object else np.nan)
        spread[answered] = cells
        return spread
