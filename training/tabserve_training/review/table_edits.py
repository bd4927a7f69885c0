"""A change to a rating table. It is made to the table's pages, and stated as the same edit of an export would be."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from datetime import date, datetime, time
from itertools import pairwise

from tabserve.common.errors import NotFound, TabserveError, listing
from tabserve.common.figures import plain
from tabserve.fields.times import days_since_epoch
from tabserve.learners.rating import NEUTRAL, Table
from tabserve.tariffs.book import Page, RateBook, Row
from tabserve.tariffs.inputs import RatedInput
from tabserve_training.data.statements import StatedCell, Statements
from tabserve_training.fitting.experience import with_experience
from tabserve_training.importing.refit import copied_tables
from tabserve_training.project.project import Project
from tabserve_training.project.stated.edits import Restatement, is_all_fixed, restated
from tabserve_training.project.stated.inputs import whole_rows
from tabserve_training.project.stated.writing import with_restatement
from tabserve_training.review.changes import FixCell, Merge, SetBands, SetPair, Step, TableChange
from tabserve_training.review.overview import COPIED

Cells = list[tuple[Row, float]]


def with_table_change(text: str, project: Project, book: RateBook, change: TableChange) -> Step:
    if isinstance(change, FixCell):  # its base is chosen by exposure
        book = with_experience(book, project.dataset.values, project.dataset.outcomes)
    editor = _Editor(book, project.statements)
    match change:
        case SetBands():
            restatement, words = editor.bands(change), f"Edges of {change.input}: {_edges(change)}"
        case Merge():
            verb = "Merge" if change.kind == "merge" else "Separate"
            restatement, words = editor.levels(change), f"{verb} in {change.input}: {listing(editor.chosen(change), 3)}"
        case FixCell():
            restatement = editor.cell(change)
            cell = f"{change.table} ({'; '.join(map(_brief, editor.rows_at(change)))})"
            words = f"Free {cell}" if change.value is None else f"Fix {cell} at {plain(change.value)}"
        case SetPair():
            verb = "Add" if change.is_used else "Drop"
            restatement, words = editor.pair(change), f"{verb} {' by '.join(change.inputs)}"
    note = COPIED if copied_tables(book, restatement, project.statements) else None
    remarks = () if isinstance(change, FixCell) else _cells_moved(restatement)
    return Step(with_restatement(text, project.spec, restatement, book.tariff.unit, note), words, remarks)


def _cells_moved(restatement: Restatement) -> tuple[str, ...]:
    """A new cut carries a fixed cell along, or drops it."""

    def named(rows: Iterable[Row], value: float) -> str:
        return f"{'; '.join(map(_brief, rows))} at {plain(value)}"

    moved = {
        "No longer fixed": [
            named(each.rows.values(), each.value) for each in restatement.withdrawn if not each.is_base
        ],
        "Now fixed": [named(each.rows, each.value) for each in restatement.fixed if not each.is_base],
    }
    return tuple(f"{what}: {listing(cells, 3)}." for what, cells in moved.items() if cells)


def lines_at(statements: Statements, rows: Sequence[Row]) -> list[StatedCell]:
    """The spec's fixed cells that meet the cell of these rows."""
    names = {row.input.name for row in rows}
    lines = (line for own, table in statements.tables.items() if set(own) == names for line in table.fixed)
    return [line for line in lines if all(row.overlaps(line.rows[row.input.name]) for row in rows)]


class _Editor:
    def __init__(self, book: RateBook, statements: Statements) -> None:
        self._book, self._statements = book, statements
        self._neutral = NEUTRAL[book.tariff.unit]

    def bands(self, change: SetBands) -> Restatement:
        rated = self._input(change.input)
        if not rated.has_bands or any(isinstance(edge, date) != rated.is_date for edge in change.edges):
            raise TabserveError(f"Those cannot be edges of '{rated.name}'.")
        cells = self._cells(rated)
        old = [cell for cell in cells if not cell[0].words]
        ends = [-math.inf, *sorted(set(map(_as_number, change.edges))), math.inf]
        bands = [Row(rated, low, high) for low, high in pairwise(ends)]
        lows = [row.low for row, _ in old]
        have_only_moved = len(bands) == len(old) and all(
            band.low == low or band.low not in lows for band, low in zip(bands, lows, strict=True)
        )
        new = []
        for place, band in enumerate(bands):
            # A band whose edge has moved keeps its value, so that a fixed cell follows the edge.
            likeliest = [old[place], *old] if have_only_moved else old
            new.append((band, next(value for row, value in likeliest if row.overlaps(band))))
        return self._with_cells(rated, [*new, *(cell for cell in cells if cell[0].words)])

    def chosen(self, change: Merge) -> tuple[str, ...]:
        rated = self._input(change.input)
        cells = self._cells(rated)
        if unknown := [level for level in change.levels if level not in rated.levels]:
            raise NotFound(f"'{rated.name}' has no level {listing(unknown)}.")
        ticked = (word for place, (row, _) in enumerate(cells) if place in change.cells for word in row.words)
        return tuple(dict.fromkeys([*change.levels, *ticked]))

    def levels(self, change: Merge) -> Restatement:
        rated = self._input(change.input)
        cells, chosen = self._cells(rated), self.chosen(change)
        if len(chosen) < (2 if change.kind == "merge" else 1) or rated.has_bands:
            raise TabserveError("Tick at least two levels." if change.kind == "merge" else "Tick what to separate.")
        groups = [chosen] if change.kind == "merge" else [(word,) for word in chosen]
        taken = set(chosen)

        def rest(row: Row) -> tuple[str, ...]:
            return tuple(word for word in row.words if word not in taken)

        if rated.kind == "effect":  # its learned groups stay out of the spec, or they would flatter held-out scores
            stated = map(rest, self._statements.rows_of(rated.name))
            return Restatement(groups=[(rated, [*filter(None, stated), *groups])])
        values = {word: value for row, value in cells for word in row.words}
        groups = [*filter(None, (rest(row) for row, _ in cells)), *groups]

        def value_of(group: Row) -> float:
            fixed = [line.value for line in lines_at(self._statements, [group]) if not line.is_base]
            return next((values[word] for word in group.words if values[word] in fixed), values[group.words[0]])

        rows = [Row(rated, words=words) for words in groups]
        return self._with_cells(rated, [(row, value_of(row)) for row in rows])

    def rows_at(self, change: FixCell) -> Sequence[Row]:
        return list(self._page_with(change).cells())[change.cell][0]

    def cell(self, change: FixCell) -> Restatement:
        page = self._page_with(change)
        if change.value is None and self._is_fixed_as_a_whole(page):
            return self._fitted_again(page)
        if change.value is None:
            return self._freed(self.rows_at(change))
        if self._book.tariff.unit == "factor" and change.value <= 0:
            raise TabserveError(f"A factor must be above 0, not {plain(change.value)}.")

        def with_value(value: float) -> Page:
            values = list(page.table.cells)
            values[change.cell] = value
            return Page(page.table.model_copy(update={"cells": tuple(values)}), page.rows)

        if len(page.inputs) == 2 and set(with_value(change.value).table.cells) == {self._neutral}:
            return restated(self._book, self._swapped(page, None), self._statements)  # a blank one would be fitted

        # Against a value that differs, so that a cell can also be fixed where it stands.
        before = self._swapped(page, with_value(2 * abs(change.value) + 2))
        return restated(before, self._swapped(page, with_value(change.value)), self._statements)

    def pair(self, change: SetPair) -> Restatement:
        first, second = map(self._input, change.inputs)
        if first is second:
            raise TabserveError("A two-way table needs two different fields.")
        page = self._page_of(first, second)
        wanted = (page or self._blank_pair(first, second)) if change.is_used else None
        return restated(self._book, self._swapped(page, wanted), self._statements)

    def _blank_pair(self, *inputs: RatedInput) -> Page:
        """One that asks to be fitted."""
        return _page(tuple(whole_rows(each)[:1] for each in inputs), [self._neutral])

    def _fitted_again(self, page: Page) -> Restatement:
        """As if it were dropped and added."""
        without, blank = self._swapped(page, None), self._swapped(page, self._blank_pair(*page.inputs))
        dropping = restated(self._book, without, self._statements)
        return replace(restated(without, blank, self._statements), withdrawn=dropping.withdrawn)

    def _is_fixed_as_a_whole(self, page: Page) -> bool:
        """A two-way table that is not fitted. Without its line, one cell of it would only lose its effect."""
        return len(page.inputs) == 2 and is_all_fixed(frozenset(each.name for each in page.inputs), self._statements)

    def _freed(self, rows: Sequence[Row]) -> Restatement:
        """A base that no fixed cell is relative to goes too. Learned groups are freed together, as they were fixed."""
        freed = lines_at(self._statements, rows)
        table = self._statements.tables.get((rows[0].input.name,)) if len(rows) == 1 else None
        if table and rows[0].input.kind == "effect" and len(rows[0].words) > 1:
            freed = list(table.fixed)
        others = [line for line in table.fixed if line not in freed] if table else []
        return Restatement(withdrawn=freed + others * all(line.is_base for line in others))

    def _input(self, name: str) -> RatedInput:
        rated = next((each for each in self._book.inputs if each.name == name), None)
        if rated is None:
            raise NotFound(f"'{name}' can have no table.")
        return rated

    def _page_with(self, change: FixCell) -> Page:
        page = next((page for page in self._book.pages if page.name == change.table), None)
        if page is None or change.cell >= len(page.table.cells):
            raise NotFound(f"There is no such cell of '{change.table}'.")
        return page

    def _page_of(self, *inputs: RatedInput) -> Page | None:
        names = {each.name for each in inputs}
        return next((page for page in self._book.pages if {each.name for each in page.inputs} == names), None)

    def _cells(self, rated: RatedInput) -> Cells:
        if page := self._page_of(rated):
            return [(row, value) for (row,), value in page.cells()]
        return [(row, self._neutral) for row in whole_rows(rated)]

    def _with_cells(self, rated: RatedInput, cells: Cells) -> Restatement:
        page = _page(([row for row, _ in cells],), [value for _, value in cells])
        return restated(self._book, self._swapped(self._page_of(rated), page), self._statements)

    def _swapped(self, old: Page | None, new: Page | None) -> RateBook:
        book = copy(self._book)
        book.pages = [*(page for page in book.pages if page is not old), *filter(None, [new])]
        return book


def _page(rows: tuple[list[Row], ...], values: list[float]) -> Page:
    """To be read, not scored, so its table needs no axes."""
    return Page(Table.model_construct(cells=tuple(values)), rows)  # type: ignore[call-arg]


def _edges(change: SetBands) -> str:
    return listing([edge if isinstance(edge, date) else plain(edge) for edge in change.edges], 8) or "none"


def _brief(row: Row) -> str:
    return listing(row.groups or row.words, 3) or row.label


def _as_number(edge: float | date) -> float:
    if not isinstance(edge, date):
        return edge
    return days_since_epoch(edge if isinstance(edge, datetime) else datetime.combine(edge, time()), None)
