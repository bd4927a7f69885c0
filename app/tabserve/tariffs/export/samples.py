"""Rows on which to prove an export: the example, with one field at a time at each of its edges and levels."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import product

import numpy as np

from tabserve.families.shape import Columns
from tabserve.fields.field import OTHER, Field
from tabserve.fields.times import DAY_SECONDS, EPOCH
from tabserve.model.model import Model
from tabserve.model.predictor import Predictor
from tabserve.tariffs.book import RateBook, Row
from tabserve.tariffs.export.policies import RULES, PolicyBook, books_in, operands_in
from tabserve.tariffs.inputs import MISSING, level_words, special_words

Cell = bool | int | float | str | None
Sample = dict[str, Cell]
"""By field name, as a request would send it."""

_UNSEEN = "a new level"
_SEARCHED = 400  # values of a field that formulas read
_DIGITS = 6  # of a number just below an edge


class Samples:
    def __init__(self, book: RateBook | PolicyBook) -> None:
        if isinstance(book, PolicyBook):
            self.predictor: Predictor = book.policy
            self._stepped = [*book.books, RULES]
        else:
            self.predictor = Model(book.definition, book.tensors)
            self._stepped = ["prediction", *(f"probability_{label}" for label in book.target.labels)]
        self._books = books_in(book)
        self._operands = operands_in(book) - {own.target.offset for own in self._books}
        self._fields = {field.name: field for field in book.read_fields}
        self._example: Sample = {name: field.example for name, field in self._fields.items()}

    def rows(self) -> list[Sample]:
        changes: list[Sample] = [{}]
        for field in self._fields.values():
            changes += [{field.name: cell} for cell in (*_own_cells(field), *self._crossings(field))]
        for page in (page for book in self._books for page in book.pages):
            for rows, _ in page.cells():
                choices = [list(self._in_row(row))[: None if len(rows) == 1 else 1] for row in rows]
                changes += [{name: cell for own in pair for name, cell in own.items()} for pair in product(*choices)]
        distinct = {tuple((self._example | change).values()): self._example | change for change in changes}
        return list(distinct.values())

    def answers(self, rows: Sequence[Sample]) -> Columns:
        columns = {name: [row[name] for row in rows] for name in self._fields}
        return self.predictor.score(self.predictor.check.columns(columns, len(rows))).table()

    def _in_row(self, row: Row) -> Iterator[Sample]:
        """What puts a request at each end of a band, or at each of a row's levels."""
        rated, field = row.input, row.input.source
        if field.role == "derived":
            return
        cells: list[Cell]
        if row.words:
            cells = [None if word == MISSING else self._named(row, word) for word in row.words]
        else:
            start = _days(self._example[field.measured_from]) if field.measured_from else 0
            ends = [row.low] if row.low > -math.inf else []
            ends += [_just_below(field, row.high)] if row.high < math.inf else []
            cells = [field.show(math.ceil(start + end) if _is_whole(field) else start + end) for end in ends]
        yield from ({rated.source.name: cell} for cell in cells)

    def _named(self, row: Row, word: str) -> Cell:
        rated, field = row.input, row.input.source
        if field.type == "category":
            return _UNSEEN if word == OTHER else field.categories[level_words(field).index(word)].code
        if word in special_words(field):
            return field.show(field.special_values[special_words(field).index(word)])
        value, day = int(rated.levels[word]), math.floor(_days(field.example)) if field.type == "date" else 0
        if rated.kind == "month":
            return date(date.fromisoformat(str(field.show(day))).year, value + 1, 1).isoformat()
        if rated.kind == "weekday":
            return field.show(day + (value - day - 3) % 7)  # 1970 began on a Thursday
        return field.show(day + value / 24 if rated.kind == "clock" else value)

    def _crossings(self, field: Field) -> list[Cell]:
        """On both sides of each value at which a formula takes the example into another band, or past a rule."""
        if field.name not in self._operands or field.type not in ("number", "integer") or field.role == "exposure":
            return []
        size = 10 * abs(float(field.example or 0)) or 1000
        low, high = field.range or (-size, size)
        low, high = low if field.min is None else field.min, high if field.max is None else field.max
        places = 0 if field.type == "integer" else _DIGITS - 1 - math.floor(math.log10(max(-low, high) or 1))
        step = 10.0**-places

        def outcomes(counts: np.ndarray) -> np.ndarray:
            answers = self.answers([self._example | {field.name: round(count * step, places)} for count in counts])
            columns = [answers[name] for name in self._stepped if name in answers]
            return np.array([str(row) for row in zip(*columns, strict=True)])

        counts = np.unique(np.linspace(low / step, high / step, _SEARCHED).round())
        found = outcomes(counts)
        changes = np.flatnonzero(found[1:] != found[:-1])
        before, after = counts[changes], counts[changes + 1]
        while (after - before > 1).any():
            middle = (before + after) // 2
            is_before = outcomes(middle) == found[changes]
            before, after = np.where(is_before, middle, before), np.where(is_before, after, middle)
        return [field.show(round(count * step, places)) for count in sorted([*before.tolist(), *after.tolist()])]


def _own_cells(field: Field) -> list[Cell]:
    """A gap, each level in other spellings too, and the values at and past its limits."""
    if field.type == "category":
        labels = [level.label for level in field.categories]
        awkward = [label for label in labels if " " in label or not label.isascii()][:3] or labels[:1]
        respelled = [unicodedata.normalize("NFD", f" {label.upper()}\n").replace(" ", "\u00a0 ") for label in awkward]
        return [None, _UNSEEN, *(level.code for level in field.categories), *respelled, *map(str, field.missing)]
    if field.type not in ("number", "integer"):
        return [None, True, False] if field.type == "flag" else [None]
    numbers = [*field.special_values, *(mark for mark in field.missing if not isinstance(mark, str))]
    numbers += [] if field.min is None else [field.min, field.min - 1]
    numbers += [] if field.max is None else [field.max, field.max + 1]
    numbers += [field.per_year / 2] if field.role == "exposure" else []
    return [None, *map(field.show, numbers)]


def _is_whole(field: Field) -> bool:
    return field.type == "integer" or (field.type == "date" and not field.has_time)


def _just_below(field: Field, edge: float) -> float:
    if _is_whole(field):
        return math.ceil(edge) - 1
    if field.type == "date":
        return edge - 1 / DAY_SECONDS
    return float(f"{edge - (abs(edge) or 1) * 10.0**-_DIGITS:.{_DIGITS + 2}g}")


def _days(moment: Cell) -> float:
    return (datetime.fromisoformat(str(moment)).replace(tzinfo=None) - EPOCH).total_seconds() / DAY_SECONDS
