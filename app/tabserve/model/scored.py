"""The columns that scoring adds to a table, for files and data frames alike."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tabserve.model.errors import InvalidInput, Problem, listing
from tabserve.model.fields import Floats
from tabserve.model.names import fold
from tabserve.model.outputs import Choices, Estimates
from tabserve.model.validation import Checked

if TYPE_CHECKING:
    from tabserve.model.model import Model

Observer = Callable[[Checked, Estimates | Choices], None]


class Scorer:
    """Scores one table, a chunk at a time. A bad row gets NaN or None in every column but `error`."""

    def __init__(
        self, model: Model, header: Sequence[str], *, explain: bool, prefix: str, observe: Observer | None = None
    ) -> None:
        self._model, self._explain, self._observe = model, explain, observe
        self.positions = model.validator.match_header(header)
        effects = [f"effect_{field.name}" for field in model.inputs if explain]
        self.names = [prefix + name for name in (*model.answer_columns, *effects, "warnings", "error")]
        taken = set(map(fold, header))
        if clashes := [name for name in self.names if fold(name) in taken]:
            message = (
                f"The table already has columns that scoring adds: {listing(clashes)}. Choose a prefix for the new "
                "ones, such as --prefix model_ (over HTTP ?prefix=model_, in Python prefix='model_')."
            )
            raise InvalidInput([Problem("column_clash", (), message)])

    def score(self, checked: Checked) -> dict[str, Floats | list[str | None]]:
        rows = len(checked.values)
        good = np.delete(np.arange(rows), list(checked.problems))
        values = checked.values[good]
        result = self._model.predictor(values)
        notices = {row: found for row, found in checked.warnings.items() if row not in checked.problems}
        if self._observe:
            self._observe(Checked(values, notices), result)

        def numbers(column: Any) -> Floats:
            spread = np.full(rows, np.nan)
            spread[good] = column
            return spread

        def texts(by_row: dict[int, str]) -> list[str | None]:
            return list(map(by_row.get, range(rows)))

        columns: list[Floats | list[str | None]]
        if isinstance(result, Estimates):
            columns = [numbers(result.prediction), numbers(result.lower), numbers(result.upper)]
        else:
            chosen = [self._model.labels[position] for position in result.prediction.tolist()]
            columns = [texts(dict(zip(good.tolist(), chosen, strict=True))), *map(numbers, result.probabilities.T)]
        if self._explain:
            effects = np.array([why.effects for why in self._model.explain(values, result)]).reshape(values.shape)
            columns += map(numbers, effects.T)
        columns.append(texts({row: " ".join(n["message"] for n in found) for row, found in notices.items()}))
        columns.append(texts({row: " ".join(p.msg for p in found) for row, found in checked.problems.items()}))
        return dict(zip(self.names, columns, strict=True))
