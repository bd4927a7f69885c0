"""What a spec states of a rating table, table by table."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from tabserve.common.errors import listing
from tabserve.common.figures import plain
from tabserve.learners.rating import Unit
from tabserve.store.plan import Choice, Kind
from tabserve.tariffs.book import Row
from tabserve.tariffs.inputs import RatedInput
from tabserve_training.data.statements import Names, StatedCell
from tabserve_training.project.stated.inputs import Inputs, whole_rows
from tabserve_training.spec.fields import Edge, FieldSpec
from tabserve_training.spec.lines import SpecLines
from tabserve_training.spec.rating import FixedSpec, PairSpec
from tabserve_training.spec.spec import Spec, SpecError

_MOST_LEVELS = 8


@dataclass
class Written:
    """The spec's statements on one table. Each comes with its place."""

    inputs: tuple[RatedInput, ...]
    place: str
    bands: list[Row] | None = None
    bands_place: str = ""
    groups: list[Row] | None = None
    groups_place: str = ""
    is_listed: bool = False
    """By `keep`, or among the `pairs`."""
    fixed: list[StatedCell] = field(default_factory=list)
    rest: StatedCell | None = None
    """The value of every cell that no other line names."""

    @property
    def given(self) -> list[Row]:
        return [*(self.bands or ()), *(self.groups or ())]


def has_statements(spec: Spec) -> bool:
    of_fields = any(each.keep or (each.bands, each.groups) != (None, None) for each in spec.fields.values())
    return of_fields or bool(spec.rating.fixed) or spec.rating.pairs is not None


class Reading:
    def __init__(self, spec: Spec, inputs: Inputs, lines: SpecLines, unit: Unit) -> None:
        self._inputs = inputs
        self._lines = lines
        self._unit = unit
        self.tables: dict[Names, Written] = {}
        self.plan: list[Choice] = []
        for name, stated in spec.fields.items():
            self._read_field(name, stated)
        for number, pair in enumerate(spec.rating.pairs or ()):
            self._read_pair(pair, lines.place("rating", "pairs", number))
        if spec.rating.pairs == ():
            self._record("interaction", "any two fields", "none")
        for number, fixed in enumerate(spec.rating.fixed):
            self._read_fixed(fixed, number)
        for table in self.tables.values():
            table.fixed += _the_rest(table)

    def _read_field(self, name: str, stated: FieldSpec) -> None:
        if stated.keep:
            place = self._lines.place("fields", name, "keep")
            self._table(self._inputs.of_field(name, place)[:1], place).is_listed = True
            self._record("table", name, "kept")
        if stated.bands is not None:
            self._read_bands(name, stated.bands, self._lines.place("fields", name, "bands"))
        if stated.groups is not None:
            self._read_groups(name, stated.groups, self._lines.place("fields", name, "groups"))

    def _read_bands(self, name: str, edges: Sequence[Edge], place: str) -> None:
        rated = self._inputs.of_field(name, place)[0]
        if not rated.has_bands:
            raise SpecError(f"{place}: '{name}' has levels, not bands. To let levels share a cell, give it groups.")
        ends = pairwise([None, *edges, None])
        table = self._table([rated], place)
        table.bands = [self._inputs.band(rated, low, high, place) for low, high in ends]
        table.bands_place = place
        self._record("bands", name, "; ".join(row.label for row in table.bands))

    def _read_groups(self, name: str, groups: Sequence[Sequence[str]], place: str) -> None:
        own = self._inputs.of_field(name, place)
        for levels in list(filter(None, groups)) or [()]:
            # A date's months and its weekdays are two tables.
            rated = next((each for each in own if set(levels) & set(each.words)), own[0])
            table = self._table([rated], place)
            table.groups = table.groups or []
            table.groups += [self._inputs.levels(rated, levels, place)] if levels else []
            table.groups_place = place
        listed = "; ".join(listing(levels, _MOST_LEVELS) for levels in groups)
        self._record("groups", name, listed or "each level alone")

    def _read_pair(self, pair: PairSpec, place: str) -> None:
        table = self._table([self._inputs.find(name, place) for name in pair.fields], place)
        name = " by ".join(each.name for each in table.inputs)
        if table.is_listed:
            raise SpecError(f"{place}: the two-way table '{name}' is listed twice.")
        table.is_listed = True
        self._record("interaction", name, "used", pair.note)

    def _read_fixed(self, fixed: FixedSpec, number: int) -> None:
        place = self._lines.place("rating", "fixed", number)
        ((unit, value),) = fixed.values.items()
        if unit != self._unit:
            raise SpecError(f"{place}: this model's cells hold '{self._unit}', not '{unit}'.")
        sides = [(fixed.field, fixed.start, fixed.below, fixed.levels)]
        if fixed.field_2:
            sides.append((fixed.field_2, fixed.from_2, fixed.below_2, fixed.levels_2))
        rows = [self._row(*side, place) for side in sides]
        table = self._table([row.input for row in rows], place)
        cell = StatedCell({row.input.name: row for row in rows}, value, place, number, fixed.base)
        is_rest = len(sides) == 1 and sides[0][1:] == (None, None, None)
        if is_rest and table.rest:
            raise SpecError(f"{place}: the rest of '{rows[0].input.name}' is fixed already, at {table.rest.place}.")
        if is_rest:
            table.rest = cell
        else:
            table.fixed.append(cell)
        subject = ", ".join(f"{row.input.name} {'(the rest)' if is_rest else _named(row)}" for row in rows)
        self._record("fixed cell", subject, f"{plain(value)}{', as the base' * fixed.base}", fixed.note)

    def _row(self, name: str, low: Edge | None, high: Edge | None, levels: Sequence[str] | None, place: str) -> Row:
        rated = self._inputs.find(name, place)
        has_edges = (low, high) != (None, None)
        if levels and has_edges:
            raise SpecError(f"{place}: a fixed cell has a band or levels, not both.")
        if levels:
            return self._inputs.levels(rated, levels, place)
        return self._inputs.band(rated, low, high, place) if has_edges else whole_rows(rated)[0]

    def _table(self, inputs: Sequence[RatedInput], place: str) -> Written:
        names = tuple(each.name for each in inputs)
        if len(set(names)) < len(names):
            raise SpecError(f"{place}: a two-way table needs two different fields.")
        return self.tables.get(names[::-1]) or self.tables.setdefault(names, Written(tuple(inputs), place))

    def _record(self, kind: Kind, subject: str, value: str, note: str | None = None) -> None:
        self.plan.append(Choice(kind=kind, subject=subject, value=value, stated=True, note=note))


def _named(row: Row) -> str:
    return row.label if len(row.words) <= _MOST_LEVELS else listing(row.words, _MOST_LEVELS)


def _the_rest(table: Written) -> list[StatedCell]:
    if table.rest is None:
        return []
    (rated,) = table.inputs
    named = [cell.rows[rated.name] for cell in table.fixed]
    taken = {word for row in named for word in row.words}
    words = tuple(word for word in rated.words if word not in taken)
    rows = [*_bands_between(rated, named), *([Row(rated, words=words)] if words else [])]
    return [replace(table.rest, rows={rated.name: row}) for row in rows]


def _bands_between(rated: RatedInput, rows: Sequence[Row]) -> Iterator[Row]:
    low = -math.inf if rated.has_bands else math.inf
    for row in sorted((row for row in rows if not row.words), key=lambda row: row.low):
        if low < row.low:
            yield Row(rated, low, row.low)
        low = max(low, row.high)
    if low < math.inf:
        yield Row(rated, low)
