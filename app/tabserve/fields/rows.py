"""Rows that have been checked against a model's fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import MAX_PROBLEMS, InvalidInput, Problem
from tabserve.fields.field import Field

Notice = dict[str, str]
"""A warning: `field`, `code` and `message`."""
Texts = Mapping[int, Sequence[str]]
"""By a text field's position among the inputs: the texts that its values are positions in."""


@dataclass(slots=True)
class Rows:
    values: Floats
    """Inner values, `[rows, inputs]`. Those of a row with problems mean nothing."""
    warnings: dict[int, list[Notice]] = field(default_factory=dict)
    problems: dict[int, list[Problem]] = field(default_factory=dict)
    exposure: Floats | None = None
    """`[rows]`, for a model whose prediction is proportional to it."""
    texts: Texts = field(default_factory=dict)
    parts: tuple[Rows, ...] = ()
    """For a policy: the same rows as each of its models reads them."""

    def __len__(self) -> int:
        return len(self.values)

    def raise_problems(self) -> None:
        if not self.problems:
            return
        located = (problem.within(row) for row in sorted(self.problems) for problem in self.problems[row])
        raise InvalidInput(list(islice(located, MAX_PROBLEMS + 1)))

    def shown(self, source: Field, row: int, position: int) -> bool | int | float | str | None:
        """One row's value of the input at `position`, as a request would write it."""
        value = self.values[row, position]
        return self.texts[position][int(value)] if position in self.texts and value >= 0 else source.show(value)

    def accepted(self) -> Indices:
        """The positions of the rows without problems."""
        return np.delete(np.arange(len(self)), list(self.problems))

    def take(self, positions: Indices) -> Rows:
        """Those rows, which must have no problems, numbered afresh."""
        warnings = {}
        if self.warnings:
            is_warned = np.zeros(len(self), dtype=bool)
            is_warned[list(self.warnings)] = True
            (kept,) = is_warned[positions].nonzero()
            warnings = dict(zip(kept.tolist(), map(self.warnings.__getitem__, positions[kept].tolist()), strict=True))
        exposure = None if self.exposure is None else self.exposure[positions]
        parts = tuple(part.take(positions) for part in self.parts)
        return Rows(self.values[positions], warnings, exposure=exposure, texts=self.texts, parts=parts)

    @classmethod
    def joined(cls, singles: Sequence[Rows]) -> Rows:
        """Single rows without problems, as one batch."""
        if len(singles) == 1:
            return singles[0]
        values = np.concatenate([single.values for single in singles])
        warnings = {row: single.warnings[0] for row, single in enumerate(singles) if single.warnings}
        # A single row has one text for a field, or none for a gap.
        texts = {position: ["".join(single.texts[position]) for single in singles] for position in singles[0].texts}
        for position in texts:
            values[:, position] += np.arange(len(singles))
        exposures = [single.exposure for single in singles if single.exposure is not None]
        parts = tuple(map(cls.joined, zip(*[single.parts for single in singles], strict=True)))
        return cls(
            values, warnings, exposure=np.concatenate(exposures) if exposures else None, texts=texts, parts=parts
        )
