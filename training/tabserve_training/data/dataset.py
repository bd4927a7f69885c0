"""A table as training sees it: fields, their inner values, and outcomes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.families import family_of
from tabserve.families.base import Family
from tabserve.families.outcomes import Outcomes
from tabserve.families.target import Target
from tabserve.fields.field import Field, per_year
from tabserve.fields.rows import Rows, Texts
from tabserve_training.data.experience_periods import Periods
from tabserve_training.data.statements import Statements


@dataclass(frozen=True)
class Timeline:
    """What orders the rows. It need not be an input."""

    field: Field
    times: Floats
    tested: float | None = None
    """How far past its last row the evaluation judges a model."""
    may_carry: bool = False
    """Whether a trend may multiply the learners' answers."""
    growth: float = 0.0
    """That trend, once later rows have confirmed it: of the answer's logarithm, for each unit of time."""

    def take(self, rows: Indices) -> Timeline:
        return replace(self, times=self.times[rows])


@dataclass(frozen=True)
class Dataset:
    fields: list[Field]
    target: Target
    values: Floats
    """`[rows, inputs]`."""
    y: Floats
    protected: dict[str, Floats] = field(default_factory=dict)
    """Those protected fields that the table has. They stay out of `values`, and so out of every learner."""
    notes: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Those of the notes that say which rows were not used."""
    groups: Indices | None = None
    """Rows that share a number here are held out together."""
    exposure: Floats | None = None
    """In the table's own unit, as a request gives it."""
    weight: Floats | None = None
    timeline: Timeline | None = None
    controls: dict[str, Floats] = field(default_factory=dict)
    """They stay out of `values`, since no request gives them."""
    recorded_y: Floats | None = None
    """As the table has it, before any recoveries were spread over `y`."""
    texts: Texts = field(default_factory=dict)
    open_to_guess: Mapping[str, Collection[str]] = field(default_factory=dict)
    """For each field, the keys that its spec leaves to training."""
    statements: Statements = field(default_factory=Statements)
    is_credit: bool = False
    periods: Periods | None = None
    """Under a log link. A control that holds them is here, and not among `controls`."""
    levels: Floats | None = None
    """Once a plan has them: each period's claims as recorded, over those that prices are for."""
    loading: float = 1.0
    """What multiplies every answer, for claims that are not among the outcomes."""
    table_rows: Indices | None = None
    """Where the rows are in the table that they were read from."""
    book: Dataset | None = None
    """Of a part of a premium: all the policies, with this one's fields and target, but not its outcomes."""
    book_rows: Indices | None = None
    """Where each row's policy is among those."""

    @property
    def inputs(self) -> list[Field]:
        return [field for field in self.fields if field.role == "input"]

    @property
    def derived(self) -> list[Field]:
        return [field for field in self.fields if field.role == "derived"]

    @property
    def rows(self) -> int:
        return len(self.y)

    @cached_property
    def family(self) -> Family:
        return family_of(self.target)

    @cached_property
    def outcomes(self) -> Outcomes:
        """Their exposure is all that multiplies a learner's rate: the years, the offset, and the row's level."""
        outcomes = Outcomes.of(self.y, self.years * self._offsets() * self.row_levels, self.weight)
        return replace(outcomes, cover=self.years)

    @property
    def row_levels(self) -> Floats:
        """What is expected of each row as it was recorded, over its price."""
        if self.periods is None or self.levels is None:
            return np.full(self.rows, 1 / self.loading)
        return self.levels[self.periods.of_rows] / self.loading

    @property
    def years(self) -> Floats:
        if self.exposure is None:
            return np.ones(self.rows)
        return self.exposure / per_year(self.fields)

    def _offsets(self) -> Floats:
        names = [field.name for field in self.inputs]
        return self.values[:, names.index(self.target.offset)] if self.target.offset in names else np.ones(self.rows)

    @property
    def population(self) -> Dataset:
        """The rows that its model will be asked about. A severity learns from claims, but prices every policy."""
        return self if self.book is None else replace(self.book, fields=self.fields, levels=self.levels)

    def take(self, rows: Indices) -> Dataset:
        arrays = ("values", "y", "groups", "exposure", "weight", "recorded_y", "table_rows", "book_rows")
        changes: dict[str, Any] = {name: own[rows] for name in arrays if (own := getattr(self, name)) is not None}
        changes["protected"] = {name: values[rows] for name, values in self.protected.items()}
        changes["controls"] = {name: values[rows] for name, values in self.controls.items()}
        changes["timeline"] = self.timeline and self.timeline.take(rows)
        changes["periods"] = self.periods and self.periods.take(rows)
        return replace(self, **changes)

    def with_changes(self, changes: Mapping[str, Mapping[str, object]]) -> Dataset:
        """To the keys of some fields."""
        return replace(self, fields=[each.model_copy(update=changes.get(each.name)) for each in self.fields])

    def request(self, rows: Indices) -> Rows:
        """These rows, as a model is asked about them."""
        exposure = None if self.exposure is None else self.exposure[rows]
        return Rows(self.values[rows], exposure=exposure, texts=self.texts)

    def groups_of(self, rows: Indices) -> tuple[Indices, Indices]:
        """Among these rows, the position of each group's first, and each row's group."""
        labels = rows if self.groups is None else self.groups[rows]
        _, firsts, groups = np.unique(labels, return_index=True, return_inverse=True)
        return firsts, groups
