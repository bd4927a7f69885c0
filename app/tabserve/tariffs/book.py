"""A model's rating table, with each row named as a person would name it."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tabserve.common.arrays import Floats, Indices, Tensors
from tabserve.common.errors import listing
from tabserve.common.names import natural_order
from tabserve.common.notes import MOST_NAMED
from tabserve.families.log_link import FARTHEST_SCORE
from tabserve.features.base import Context
from tabserve.features.formula import Derivation, arithmetic_in
from tabserve.features.gaps import GapSettings
from tabserve.fields.field import NO_TEXT, Field
from tabserve.learners.rating import NEUTRAL, Axis, Table, Tariff
from tabserve.model.definition import Definition
from tabserve.model.encoding import Encoder
from tabserve.tariffs.inputs import SEPARATOR, RatedInput, rated_inputs

LEARNER = "rating"
GROUP = "group"


@dataclass(frozen=True)
class Row:
    """A band, from `low` to just below `high`, or else the levels and codes in `words`."""

    input: RatedInput = dataclasses.field(compare=False)
    low: float = -math.inf
    high: float = math.inf
    words: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    """Named in place of the words, where those are many and a lookup has them."""

    def overlaps(self, other: Row) -> bool:
        if self.words or other.words:
            return not set(self.words).isdisjoint(other.words)
        return max(self.low, other.low) < min(self.high, other.high)

    def holds(self, other: Row) -> bool:
        if self.words or other.words:
            return bool(other.words) and set(self.words).issuperset(other.words)
        return self.low <= other.low and other.high <= self.high

    @property
    def listed(self) -> str:
        return f" {SEPARATOR} ".join(self.groups or self.words)

    @property
    def label(self) -> str:
        if self.words:
            return self.listed
        show = self.input.show
        if self.low == -math.inf:
            return "any value" if self.high == math.inf else f"below {show(self.high)}"
        if self.high == math.inf:
            return f"{show(self.low)} and over"
        if self.input.source.type != "integer" or self.low % 1 or self.high % 1:
            return f"{show(self.low)} to below {show(self.high)}"
        last = self.high - 1
        return show(last) if last == self.low else f"{show(self.low)} to {show(last)}"


@dataclass(frozen=True)
class Page:
    """One table, and the rows of each of its axes."""

    table: Table
    rows: tuple[list[Row], ...]

    @property
    def inputs(self) -> list[RatedInput]:
        return [rows[0].input for rows in self.rows]

    @property
    def name(self) -> str:
        return " by ".join(each.name for each in self.inputs)

    @property
    def grid(self) -> Floats:
        return np.reshape(self.table.cells, self.table.shape)

    def cells(self) -> Iterator[tuple[tuple[Row, ...], float]]:
        return zip(product(*self.rows), self.table.cells, strict=True)


class RateBook:
    def __init__(self, definition: Definition, tensors: Tensors, tariff: Tariff) -> None:
        self.definition = definition
        self.tensors = tensors
        self.target = definition.target
        self.tariff = tariff
        self.encoder = Encoder(definition.fields, definition.pipeline.features, tensors)
        inputs = rated_inputs(definition.fields, self.encoder.layout, tensors)
        derived = [field for field in definition.fields if field.role == "derived"]
        settings = next((step.settings for step in definition.pipeline.features if step.feature == "formula"), {})
        self.formulas = Derivation(definition.inputs, derived, arithmetic_in(settings)).formulas
        self.inputs = [each for each in inputs if each.source.name != self.target.offset]
        by_column = {each.column: each for each in self.inputs}
        pages = (_page(table, by_column, NEUTRAL[tariff.unit]) for table in tariff.tables)
        kept = [page for page in pages if page is not None]
        self.lookups = {each.name: _lookup(each, kept) for each in self.inputs if each.kind == "effect"}
        """For each category with many levels, the group of each level."""
        self.pages = [_with_groups(page, self.lookups) for page in kept]

    @classmethod
    def of(cls, definition: Definition, tensors: Tensors) -> RateBook | None:
        """None unless a printed table is the whole model."""
        first, *others = definition.pipeline.blend
        if others or first.learner != LEARNER:
            return None
        tariff = Tariff.model_validate(first.settings)
        return cls(definition, tensors, tariff) if tariff.is_printed else None

    @property
    def exposure(self) -> Field | None:
        return next((field for field in self.definition.fields if field.role == "exposure"), None)

    @property
    def read_fields(self) -> list[Field]:
        return [field for field in self.definition.fields if field.is_read]

    @property
    def used_inputs(self) -> list[RatedInput]:
        used = {each.name for page in self.pages for each in page.inputs}
        return [each for each in self.inputs if each.name in used]

    @property
    def cell_count(self) -> int:
        return 1 + sum(len(page.table.cells) for page in self.pages)

    def encode(self, values: Floats) -> Floats:
        """From inner values `[rows, inputs]` to the columns that the tables read."""
        return self.encoder.encode(self.without_texts(values), Context())

    def answerable(self, values: Floats) -> tuple[Indices, Floats]:
        """The rows that have every required field, and their columns. The others are in no printed cell."""
        required = [field.required for field in self.definition.inputs]
        rows = np.flatnonzero(~np.isnan(values[:, required]).any(axis=1))
        return rows, self.encode(values[rows])

    def with_tariff(self, tariff: Tariff) -> RateBook:
        pipeline = self.definition.pipeline
        blend = (pipeline.blend[0].model_copy(update={"settings": tariff.model_dump(mode="json")}),)
        definition = self.definition.model_copy(update={"pipeline": pipeline.model_copy(update={"blend": blend})})
        return RateBook(definition, self.tensors, tariff)

    def without_texts(self, values: Floats) -> Floats:
        """No table reads one."""
        return np.where([field.type == "text" for field in self.definition.inputs], NO_TEXT, values)

    def fill(self, rated: RatedInput) -> float:
        """What stands in for a gap that has no row."""
        (gaps,) = (step for step in self.definition.pipeline.features if step.feature == "gaps")
        return GapSettings.model_validate(gaps.settings).fill[rated.column]

    def limits(self) -> tuple[float | None, float | None]:
        """The least and most that the model lets a product or an amount be."""
        if self.tariff.unit == "points":
            return None, None
        low, high = self.target.min, self.target.max
        if self.tariff.unit == "amount":
            return low, high
        least, most = (math.exp(self.tariff.origin + side * FARTHEST_SCORE) for side in (-1, 1))
        return max(least, low or 0), most if high is None else min(most, high)

    @property
    def left_out(self) -> list[str]:
        """The inputs and formulas that no answer depends on."""
        used = {name for each in self.used_inputs for name in (each.source.name, each.source.measured_from)}
        used.add(self.target.offset)
        for name, formula in reversed(self.formulas.items()):
            used.update(formula.names if name in used else ())
        names = [*(field.name for field in self.definition.inputs), *self.formulas]
        return [name for name in names if name not in used]

    def summary(self) -> str:
        pairs = sum(len(page.rows) == 2 for page in self.pages)
        tables = f"{len(self.pages) - pairs} one-way and {pairs} two-way tables"
        text = f"The rating table has {self.cell_count:,} cells: a base, {tables}."
        columns = {field.name: field.column for field in self.definition.inputs}
        left_out = [columns.get(name, name) for name in self.left_out]
        return f"{text} It leaves out {listing(left_out, MOST_NAMED)}." if left_out else text

    def rule(self) -> str:
        """How the cells make an answer, in a sentence or two. Import knows a scorecard's scale by these very words."""
        tariff = self.tariff
        if points := tariff.points:
            doubling = abs(points.per_logit) * math.log(2)
            safer = self.target.labels[points.per_logit > 0]
            return (
                f"Add the base and one cell of each table. '{safer}' has even odds at {points.even:.1f} points, "
                f"and its odds double with every {doubling:.4g} more."
            )
        verb = "Multiply the base by" if tariff.unit == "factor" else "Add the base and"
        rule = f"{verb} one cell of each table."
        if self.target.offset:
            rule += f" Multiply by '{self.target.offset}'."
        if self.exposure:
            period = "a year" if self.exposure.exposure_unit else f"one unit of '{self.exposure.name}'"
            rule += f" That is the rate for {period}."
        return rule


def _lookup(rated: RatedInput, pages: Sequence[Page]) -> dict[str, str]:
    """Levels that share a row in every table are one group."""
    places: dict[str, list[int]] = {word: [] for word in rated.levels}
    for rows in (rows for page in pages for rows in page.rows if rows[0].input is rated):
        for place, row in enumerate(rows):
            for word in row.words:
                places[word].append(place)
    distinct = sorted(set(map(tuple, places.values())))
    groups = {own: f"{GROUP} {number}" for number, own in enumerate(distinct, 1)}
    return {word: groups[tuple(own)] for word, own in places.items()}


def _with_groups(page: Page, lookups: dict[str, dict[str, str]]) -> Page:
    def named(row: Row) -> Row:
        lookup = lookups.get(row.input.name)
        groups = {lookup[word] for word in row.words} if lookup else set()
        return replace(row, groups=tuple(sorted(groups, key=natural_order)))

    return replace(page, rows=tuple(list(map(named, rows)) for rows in page.rows))


def _page(table: Table, inputs: dict[int, RatedInput], neutral: float) -> Page | None:
    """Without the rows that no request reaches. None if the table says nothing without them."""
    axes, named, kept = [], [], []
    for axis in table.axes:
        rows = {place: row for place, row in enumerate(_rows(axis, inputs[axis.column])) if row}
        renumbered = {place: number for number, place in enumerate(rows)}
        axes.append(axis.model_copy(update={"rows": tuple(renumbered.get(place, 0) for place in axis.rows)}))
        named.append(list(rows.values()))
        kept.append(list(rows))
    places = np.arange(len(table.cells)).reshape(table.shape)[np.ix_(*kept)].ravel()
    cells = [table.cells[place] for place in places]
    errors = [table.errors[place] for place in places] if table.errors else []
    if errors and set(cells) == {neutral} and not table.is_stated:
        return None
    shown = Table(
        axes=tuple(axes),
        cells=cells,
        errors=errors,
        fixed=np.flatnonzero(np.isin(places, table.fixed)).tolist(),
        is_stated=table.is_stated,
        experience=table.experience and table.experience.take(places),
    )
    return Page(shown, tuple(named))


def _rows(axis: Axis, rated: RatedInput) -> list[Row | None]:
    slots = np.searchsorted(axis.edges, list(rated.levels.values()), side="right").tolist()
    slots += [len(axis.edges) + 1 + axis.marks.index(mark) for mark in rated.codes.values()]
    words: list[list[str]] = [[] for _ in range(axis.size)]
    for word, slot in zip(rated.words, slots, strict=True):
        words[axis.rows[slot]].append(word)
    rows = [Row(rated, words=tuple(own)) if own else None for own in words]
    if rated.has_bands:
        ends = [-math.inf, *axis.edges, math.inf]
        for row, low, high in zip(axis.rows, ends[:-1], ends[1:], strict=False):
            rows[row] = Row(rated, low, high)
    return rows
