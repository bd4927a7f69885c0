"""From edited lines to a tariff. Nothing is guessed: every row must have exactly one cell in each table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from tabserve.common.arrays import Indices, Tensors
from tabserve.common.errors import shorten
from tabserve.common.names import fold
from tabserve.features.base import Layout, position_of
from tabserve.features.scaling import ScalingSettings
from tabserve.features.trend import TrendSettings
from tabserve.learners.rating import Axis, Table, Tariff
from tabserve.model.encoding import Step
from tabserve.tariffs.book import GROUP, RateBook, Row
from tabserve.tariffs.edits.names import Names
from tabserve.tariffs.edits.reading import EditError, Entry, FileLine
from tabserve.tariffs.inputs import effects_name
from tabserve.tariffs.lines import BASE, ROW_COLUMNS, TABLE

_MOST_CELLS = 1_000_000
_LARGEST = 1e15


@dataclass(frozen=True)
class _Cell:
    rows: tuple[Row, ...]
    places: tuple[Entry, ...]
    """Where each row is named."""
    value: float


def assemble(book: RateBook, lines: Sequence[FileLine]) -> RateBook:
    """The same model with these lines for its tables."""
    book = RateBook(book.definition, _without_ties(book), book.tariff)
    tariff = _tariff(book, lines)
    pipeline = book.definition.pipeline
    features = tuple(_reaching_edges(step, tariff, book.encoder.layout) for step in pipeline.features)
    definition = book.definition.model_copy(update={"pipeline": pipeline.model_copy(update={"features": features})})
    return RateBook(definition, book.tensors, book.tariff).with_tariff(tariff)


def _without_ties(book: RateBook) -> Tensors:
    """A table tells many levels apart by their effects, so two that are equal are parted by a hair."""
    tensors = dict(book.tensors)
    for name in (effects_name(each.source) for each in book.inputs if each.kind == "effect"):
        effects = tensors[name][:, 0].astype(np.float64)
        order = np.argsort(effects, kind="stable")
        rising = effects[order]
        rising += (np.arange(len(order)) - np.searchsorted(rising, rising)) * np.spacing(np.abs(rising) + 1e-3)
        effects[order] = rising
        tensors[name] = effects[:, None]
    return tensors


def _reaching_edges(step: Step, tariff: Tariff, layout: Layout) -> Step:
    """A column is clipped to its training range, but an edge that was put beyond that must count."""
    axes = [axis for table in tariff.tables for axis in table.axes if axis.edges]
    if step.feature == "scaling":
        return _with_wider_clip_bounds(step, axes)
    if step.feature == "trend":
        return _with_later_end(step, axes, layout)
    return step


def _with_later_end(trend: Step, axes: Sequence[Axis], layout: Layout) -> Step:
    """The warning still begins where the tests ended."""
    own = TrendSettings.model_validate(trend.settings)
    column = position_of(own.field, layout)
    last = max([own.last, *(axis.edges[-1] for axis in axes if axis.column == column)])
    changes = {"last": last, "tested": own.tested - (last - own.last)}
    return trend.model_copy(update={"settings": trend.settings | changes})


def _with_wider_clip_bounds(scaling: Step, axes: Sequence[Axis]) -> Step:
    scales = dict(ScalingSettings.model_validate(scaling.settings).scales)
    for axis in axes:
        if axis.column in scales and (bounds := scales[axis.column].clip_bounds):
            below_first_edge = math.nextafter(axis.edges[0], -math.inf)
            widened = min(bounds[0], below_first_edge), max(bounds[1], axis.edges[-1])
            scales[axis.column] = scales[axis.column].model_copy(update={"clip_bounds": widened})
    settings = ScalingSettings(scales=scales).model_dump(mode="json", exclude_none=True)
    return scaling.model_copy(update={"settings": scaling.settings | settings})


def _tariff(book: RateBook, lines: Sequence[FileLine]) -> Tariff:
    unit = book.tariff.unit
    names = Names(book.inputs)
    bases = []
    tables: dict[tuple[str, ...], list[_Cell]] = {}
    for line in lines:
        if line[GROUP].text:
            names.add_to_group(line["field"], line["levels"], line[GROUP])
    for line in (line for line in lines if not line[GROUP].text):
        if not any(line[name].text for columns in ROW_COLUMNS for name in columns):
            if fold(line[TABLE].text) != BASE:
                raise line["field"].error("a line needs its field, unless its table is 'base'.")
            bases.append(line[unit])
            continue
        used = [columns for columns in ROW_COLUMNS if any(line[name].text for name in columns)]
        rows, places = zip(*(names.row(*(line[name] for name in columns)) for columns in used), strict=True)
        if any(row.input.levels and not row.words for row in rows):
            continue  # a group that all its levels have left
        key = tuple(row.input.name for row in rows)
        if len(set(key)) < len(key):
            raise places[-1].error("a two-way table needs two different fields.")
        tables.setdefault(key, []).append(_Cell(rows, places, _value(line[unit], unit)))
    if not bases:
        raise EditError(f"The file has no base: a line whose '{TABLE}' is '{BASE}', with its {unit}.")
    if len(bases) > 1:
        raise bases[1].error(f"the base is given twice; the first is at {bases[0].place}.")
    assembled = tuple(map(_table, tables.values()))
    return book.tariff.model_copy(update={"base": _value(bases[0], unit), "tables": assembled, "quotes_cells": True})


def _value(entry: Entry, unit: str) -> float:
    if not entry.text:
        raise entry.error(
            f"'{unit}' is empty. If it is a formula, save the file from a spreadsheet, which computes it."
        )
    if math.isnan(entry.number):
        raise entry.error(entry.hint or f"'{unit}' must be a number, not {entry.quoted}.")
    if unit == "factor" and entry.number <= 0:
        raise entry.error(f"a factor must be above zero, not {entry.quoted}.")
    if abs(entry.number) > _LARGEST:
        raise entry.error(f"{entry.quoted} is too large.")
    return entry.number


class _Pieces:
    """One axis, cut at every edge and wherever the lines part one level from another."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.input = rated = rows[0].input
        self._edges = sorted({edge for row in rows for edge in (row.low, row.high) if math.isfinite(edge)})
        ends = [-math.inf, *self._edges, math.inf]
        self.rows = [Row(rated, *band) for band in pairwise(ends)] if rated.has_bands else []

        lists_of: dict[str, list[int]] = {word: [] for word in rated.words}
        for number, words in enumerate(dict.fromkeys(row.words for row in rows)):
            for word in words:
                lists_of[word].append(number)
        alike: dict[tuple[int, ...], list[str]] = {}
        for word, lists in lists_of.items():
            alike.setdefault(tuple(lists), []).append(word)
        self._piece_of: dict[str, int] = {}
        for first_lists in sorted(alike, key=lambda lists: lists or (math.inf,)):  # in the file's own order
            together = alike[first_lists]
            self._piece_of |= dict.fromkeys(together, len(self.rows))
            self.rows.append(Row(rated, words=tuple(together)))

    def within(self, row: Row) -> Indices:
        if row.words:
            return np.unique([self._piece_of[word] for word in row.words])
        first = np.searchsorted(self._edges, row.low, side="right")
        return np.arange(first, np.searchsorted(self._edges, row.high) + 1)

    def axis(self) -> Axis:
        rated = self.input
        edges, rows = self._edges, list(range(len(self._edges) + 1))
        if rated.levels:
            ordered = sorted((value, self._piece_of[word]) for word, value in rated.levels.items())
            starts = [next(run) for _, run in groupby(ordered, key=itemgetter(1))]
            edges = [value for value, _ in starts[1:]]
            rows = [piece for _, piece in starts]
        rows += [self._piece_of[word] for word in rated.codes]
        return Axis(column=rated.column, edges=tuple(edges), marks=tuple(rated.codes.values()), rows=tuple(rows))


def _table(cells: Sequence[_Cell]) -> Table:
    axes = [_Pieces(rows) for rows in zip(*(cell.rows for cell in cells), strict=True)]
    shape = [len(axis.rows) for axis in axes]
    if math.prod(shape) > _MOST_CELLS:
        raise cells[0].places[0].error(f"this table's edges make more than {_MOST_CELLS:,} cells.")

    owners = np.full(shape, -1)
    for number, cell in enumerate(cells):
        pieces = [axis.within(row) for axis, row in zip(axes, cell.rows, strict=True)]
        covered = owners[np.ix_(*pieces)]
        if covered.max() >= 0:
            first = np.argwhere(covered >= 0)[0]
            shared = _named(axes, [own[place] for own, place in zip(pieces, first, strict=True)])
            other = cells[covered[tuple(first)]].places[0].place
            raise cell.places[0].error(f"this line overlaps another: both hold {shared}. The other is at {other}.")
        owners[np.ix_(*pieces)] = number

    if owners.min() < 0:
        hole = np.argwhere(owners < 0)[0]
        owned = np.flatnonzero(owners.ravel() >= 0)
        after = min(np.searchsorted(owned, np.ravel_multi_index(tuple(hole), shape)), len(owned) - 1)
        raise cells[owners.ravel()[owned[after]]].places[-1].error(f"no line of this table holds {_named(axes, hole)}.")
    values = np.array([cell.value for cell in cells])[owners]
    return Table(axes=tuple(axis.axis() for axis in axes), cells=values.ravel().tolist())


def _named(axes: Sequence[_Pieces], pieces: Sequence[int] | Indices) -> str:
    rows = [axis.rows[piece] for axis, piece in zip(axes, pieces, strict=True)]
    return " with ".join(f"'{row.input.name}' {shorten(row.label)}" for row in rows)
