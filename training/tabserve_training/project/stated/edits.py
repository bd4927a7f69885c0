"""The statements that make a rating table keep the edits of an exported one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tabserve.common.errors import TabserveError
from tabserve.learners.rating import NEUTRAL
from tabserve.store.stored import StoredModel
from tabserve.tariffs.book import Page, RateBook, Row
from tabserve.tariffs.edits.differences import are_same
from tabserve.tariffs.inputs import RatedInput
from tabserve_training.data.statements import Names, StatedCell, StatedTable, Statements


@dataclass(frozen=True)
class NewCell:
    rows: tuple[Row, ...]
    value: float
    is_base: bool = False
    replaces: StatedCell | None = None
    """A line of the spec that it is a part of, and whose note it keeps."""


@dataclass
class Restatement:
    bands: list[tuple[RatedInput, list[float]]] = field(default_factory=list)
    groups: list[tuple[RatedInput, list[tuple[str, ...]]]] = field(default_factory=list)
    revived: list[RatedInput] = field(default_factory=list)
    """Those that get a table although the spec left them out."""
    dropped: list[RatedInput] = field(default_factory=list)
    pairs: list[Names] | None = None
    """None where they need not change."""
    fixed: list[NewCell] = field(default_factory=list)
    withdrawn: list[StatedCell] = field(default_factory=list)
    """Fixed cells of the spec that the edits overrule."""

    def __bool__(self) -> bool:
        return self != Restatement()


def are_stated(source: StoredModel, edited: StoredModel, stated: Statements) -> bool:
    """Whether a training would keep all that was edited in `source`."""
    old, new = (RateBook.of(model.manifest, model.bundle.tensors) for model in (source, edited))
    if old is None or new is None or not are_same(old.tariff.base, new.tariff.base):
        return False
    try:
        return not restated(old, new, stated)
    except TabserveError:
        return False


def restated(old: RateBook, new: RateBook, stated: Statements) -> Restatement:
    """What must change in a spec that has `stated`, for a refit to keep what was made of `old`."""
    before, after = ({frozenset(_names(page)): page for page in book.pages} for book in (old, new))
    neutral = NEUTRAL[old.tariff.unit]
    restatement = Restatement()
    for key, page in (before | after).items():
        table = stated.tables.get(_names(page)) or stated.tables.get(_names(page)[::-1]) or StatedTable()
        is_dropped = len(key) == 1 and key <= stated.dropped
        if key not in after:
            restatement.withdrawn += () if is_dropped else table.fixed
            restatement.dropped += page.inputs if len(key) == 1 and not is_dropped else []
            continue
        edit = _Edit(before.get(key), page, StatedTable() if is_dropped else table, neutral)
        if edit.is_untouched:
            continue
        if len(key) == 2:
            edit.restate_two_way(restatement)
            continue
        edit.restate_one_way(restatement)
        restatement.revived += page.inputs if is_dropped else []
    restatement.pairs = _pairs(before, after, restatement, stated, neutral)
    return restatement


def _names(page: Page) -> Names:
    return tuple(each.name for each in page.inputs)


def _pairs(
    before: dict[frozenset[str], Page],
    after: dict[frozenset[str], Page],
    restatement: Restatement,
    stated: Statements,
    neutral: float,
) -> list[Names] | None:
    """Those that are still to be fitted. One whose cells were edited is kept as it stands instead."""
    listed = {frozenset(names) for names, table in stated.tables.items() if len(names) == 2 and table.is_fitted}
    had = {key for key in before if len(key) == 2}
    fitted = {}
    for key, page in after.items():
        is_untouched = _Edit(before.get(key), page, StatedTable(), neutral).is_untouched
        if len(key) == 2 and (set(page.table.cells) == {neutral} or (is_untouched and not is_all_fixed(key, stated))):
            fitted[key] = _names(page)
    dropped = {each.name for each in restatement.dropped}
    is_rechosen = had - set(after) or set(fitted) - had or any(key & dropped for key in fitted)
    if stated.guesses_pairs and not is_rechosen:
        return None
    added_since = [names for names in stated.tables if frozenset(names) in listed - had - set(after)]
    pairs = [*fitted.values(), *added_since]
    return None if not stated.guesses_pairs and set(map(frozenset, pairs)) == listed else pairs


def is_all_fixed(key: frozenset[str], stated: Statements) -> bool:
    return any(frozenset(names) == key and not table.is_fitted for names, table in stated.tables.items())


class _Edit:
    """Of one table. A cell has changed if it has the value of none that it overlaps, so a moved edge changes none."""

    def __init__(self, old: Page | None, new: Page, stated: StatedTable, neutral: float) -> None:
        self._old, self._new, self._stated, self._neutral = old, new, stated, neutral
        self._cells = [_cell(*each) for each in new.cells()]
        self._earlier = earlier = [_cell(*each) for each in old.cells()] if old else []
        self._is_changed = []
        for cell in self._cells:
            values = [other.value for other in earlier if _overlap(cell, other)] or [neutral]
            self._is_changed.append(not any(are_same(value, cell.value) for value in values))
        self._is_recut = set(map(_region, earlier)) != set(map(_region, self._cells))

    @property
    def is_untouched(self) -> bool:
        return not self._is_recut and not any(self._is_changed)

    def restate_one_way(self, restatement: Restatement) -> None:
        if self._is_recut:
            self._state_rows(restatement)
        standing = self._standing(restatement)
        is_wanted = [True] * len(self._cells) if self._changes_a_learned_group() else self._is_changed
        cells = self._unstated(is_wanted, standing)
        has_lost_base = any(line.is_base and line not in standing for line in self._stated.fixed)
        if (cells or (standing and has_lost_base)) and not any(line.is_base for line in standing):
            cells += self._base(cells, standing)
        if any(cell.rows == (Row(self._new.inputs[0]),) for cell in cells):
            # Its line has no edge, so it would hold every code that has no line of its own.
            cells = self._unstated([True] * len(self._cells), standing)
        restatement.fixed += cells

    def restate_two_way(self, restatement: Restatement) -> None:
        standing = self._standing(restatement)
        restatement.fixed += self._unstated([cell.value != self._neutral for cell in self._cells], standing)

    def _changes_a_learned_group(self) -> bool:
        """Of many levels. Its outcomes chose its members, so the rest, refitted alone, would take luck for signal."""
        (rated,), (rows,) = self._new.inputs, self._new.rows
        stated = self._stated.rows_of(rated.name)
        changed = [row for row, is_changed in zip(rows, self._is_changed, strict=True) if is_changed]
        return rated.kind == "effect" and any(
            len(row.words) > 1 and not any(own.holds(row) for own in stated) for row in changed
        )

    def _state_rows(self, restatement: Restatement) -> None:
        (rated,), (rows,) = self._new.inputs, self._new.rows
        earlier = self._old.rows[0] if self._old else []
        stated = self._stated.rows.get(rated.name, [])
        edges = _edges(rows)
        if rated.has_bands and (edges != _edges(earlier) or not earlier):
            is_stated = self._stated.is_complete and edges == _edges(stated)
            restatement.bands += [] if is_stated else [(rated, edges)]
        groups = _groups(rows)
        if set(map(frozenset, groups)) != set(map(frozenset, _groups(earlier))) or (rated.levels and not earlier):
            is_stated = set(map(frozenset, groups)) == set(map(frozenset, _groups(stated)))
            restatement.groups += [] if is_stated and (groups or self._stated.is_complete) else [(rated, groups)]

    def _standing(self, restatement: Restatement) -> list[StatedCell]:
        """The spec's fixed cells that still hold. One that the exported version did not have is left alone."""
        standing: list[StatedCell] = []
        for line in self._stated.fixed:
            met = [pair for pair in zip(self._cells, self._is_changed, strict=True) if _overlap(line, pair[0])]
            is_overruled = any(is_changed and not are_same(line.value, cell.value) for cell, is_changed in met)
            was_served = any(_overlap(line, cell) and are_same(line.value, cell.value) for cell in self._earlier)
            is_cut = was_served and self._is_recut and not all(_holds(line, cell) for cell, _ in met)
            (restatement.withdrawn if is_overruled or is_cut else standing).append(line)
        return standing

    def _unstated(self, is_wanted: Sequence[bool], standing: Sequence[StatedCell]) -> list[NewCell]:
        """Those that are wanted, and those that keep the value of a line which no longer stands."""
        cells = []
        for cell, wanted in zip(self._cells, is_wanted, strict=True):
            lines = [line for line in self._stated.fixed if _overlap(line, cell) and are_same(line.value, cell.value)]
            lines = [line for line in lines if not line.is_base or line in standing]
            if (wanted or lines) and not any(line in standing for line in lines):
                cells.append(NewCell(tuple(cell.rows.values()), cell.value, replaces=next(iter(lines), None)))
        return cells

    def _base(self, fixed: Sequence[NewCell], standing: Sequence[StatedCell]) -> list[NewCell]:
        """The edited values are relative to the cells that were left alone, so one of those must stay too."""
        taken = [*(_cell(cell.rows, cell.value) for cell in fixed), *standing]
        free = [cell for cell in self._cells if not any(_overlap(cell, other) for other in taken)]
        free.sort(key=lambda cell: (cell.value == self._neutral, self._exposure(cell)))
        free.sort(key=lambda cell: self._exposure(cell) > 0)
        return [NewCell(tuple(base.rows.values()), base.value, is_base=True) for base in free[-1:]]

    def _exposure(self, cell: StatedCell) -> float:
        if self._old is None or self._old.table.experience is None:
            return 0.0
        pairs = zip(self._old.cells(), self._old.table.experience.exposures, strict=True)
        return sum(exposure for earlier, exposure in pairs if _overlap(cell, _cell(*earlier)))


def _cell(rows: Sequence[Row], value: float) -> StatedCell:
    return StatedCell({row.input.name: replace(row, groups=()) for row in rows}, value)


def _region(cell: StatedCell) -> frozenset[tuple[str, float, float, frozenset[str]]]:
    return frozenset((name, row.low, row.high, frozenset(row.words)) for name, row in cell.rows.items())


def _overlap(first: StatedCell, second: StatedCell) -> bool:
    return all(row.overlaps(second.rows[name]) for name, row in first.rows.items())


def _holds(outer: StatedCell, inner: StatedCell) -> bool:
    return all(row.holds(inner.rows[name]) for name, row in outer.rows.items())


def _edges(rows: Sequence[Row]) -> list[float]:
    return sorted(row.low for row in rows if math.isfinite(row.low))


def _groups(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return [row.words for row in rows if len(row.words) > 1]
