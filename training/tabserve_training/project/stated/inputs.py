"""The inputs that a table can be rated on, as a spec names them and as its rows fill them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import date, datetime, time

import numpy as np

from tabserve.common.arrays import Mask
from tabserve.common.figures import plain
from tabserve.features.control import CONTROL
from tabserve.fields.categories import CategoryIndex
from tabserve.fields.times import days_since_epoch
from tabserve.tariffs.book import Row
from tabserve.tariffs.edits.names import Names
from tabserve.tariffs.edits.reading import Entry
from tabserve.tariffs.inputs import FLAG_WORDS, SEPARATOR, RatedInput, fitted_inputs, level_words, special_words
from tabserve_training.data.dataset import Dataset
from tabserve_training.features.encoding import fit_encoding
from tabserve_training.spec.fields import Edge
from tabserve_training.spec.spec import Spec, SpecError

_FLAG_SPELLINGS = {"False": FLAG_WORDS[0], "0": FLAG_WORDS[0], "True": FLAG_WORDS[1], "1": FLAG_WORDS[1]}


def whole_rows(rated: RatedInput) -> list[Row]:
    """The fewest that hold every value."""
    return [Row(rated)] * rated.has_bands + [Row(rated, words=tuple(rated.words))] * bool(rated.words)


class Inputs:
    """Nothing here reads the outcome, so it serves every fold."""

    def __init__(self, spec: Spec, dataset: Dataset) -> None:
        encoding, self._columns = fit_encoding(dataset, np.arange(dataset.rows), "none", None, printable=True)
        fitted = fitted_inputs(dataset.fields, encoding.layout)
        rated = [each for each in fitted if each.kind != CONTROL and each.source.name != dataset.target.offset]
        self.all_names = frozenset(each.name for each in fitted)
        self.by_name = {each.name: each for each in rated}
        self._names = Names(rated)
        self._spec = spec
        self._exposures = dataset.outcomes.rate_weight

    def find(self, name: str, place: str) -> RatedInput:
        return self._names.input(Entry(place, self._spec.field_named(name) or name))

    def of_field(self, name: str, place: str) -> list[RatedInput]:
        """Its own first, and then the parts of a date."""
        own = [each for each in self.by_name.values() if each.source.name == name]
        if not own:
            raise SpecError(
                f"{place}: '{name}' can have no rating table. Only an input or a formula can, "
                "and not a text, an exposure or an offset."
            )
        return own

    def band(self, rated: RatedInput, low: Edge | None, high: Edge | None, place: str) -> Row:
        return self._names.row(Entry(place, rated.name), _edge(low, place), _edge(high, place), Entry(place))[0]

    def levels(self, rated: RatedInput, levels: Sequence[str], place: str) -> Row:
        listed = Entry(place, SEPARATOR.join(_words(rated, levels)))
        return self._names.row(Entry(place, rated.name), Entry(place), Entry(place), listed)[0]

    def exposure_in(self, row: Row) -> float:
        return float(self._exposures[self._holds(row)].sum())

    def varies(self, rated: RatedInput) -> bool:
        return bool(np.ptp(self._columns[:, [rated.column, *(column for column, _ in rated.codes.values())]], 0).any())

    def highest(self, rated: RatedInput) -> float:
        return float(self._columns[:, rated.column].max())

    def median(self, rated: RatedInput, avoided: Sequence[Row]) -> Row:
        """A band that holds only the median."""
        is_counted = self._is_plain_outside(rated, avoided)
        if not is_counted.any():
            return Row(rated)
        values = self._columns[is_counted, rated.column]
        middle = float(np.quantile(values, 0.5, weights=self._exposures[is_counted], method="inverted_cdf"))
        return Row(rated, middle, math.nextafter(middle, math.inf))

    def commonest(self, rated: RatedInput, given: Sequence[Row], avoided: Sequence[Row]) -> Row:
        """Of the given bands or groups, and any other levels, that with the most exposure."""
        counted = self._exposures * self._is_plain_outside(rated, avoided)
        rows = list(given)
        if rated.levels:
            by_level = np.bincount(self._columns[:, rated.column].astype(np.intp), counted, len(rated.levels) + 1)
            rows.append(Row(rated, words=(max(rated.levels, key=lambda word: by_level[int(rated.levels[word])]),)))
        return max(rows, key=lambda row: counted[self._holds(row)].sum())

    def _is_plain_outside(self, rated: RatedInput, avoided: Sequence[Row]) -> Mask:
        """Where `avoided` leaves none, all the plain rows."""
        is_plain = self._is_plain(rated)
        is_outside: Mask = np.all([is_plain, *(~self._holds(row) for row in avoided)], axis=0)
        return is_outside if is_outside.any() else is_plain

    def _holds(self, row: Row) -> Mask:
        rated = row.input
        values = self._columns[:, rated.column]
        if not row.words:
            return self._is_plain(rated) & (row.low <= values) & (values < row.high)
        holds = self._is_plain(rated) & np.isin(values, [rated.levels.get(word, np.nan) for word in row.words])
        for column, value in (rated.codes[word] for word in row.words if word in rated.codes):
            holds |= self._columns[:, column] == value
        return holds

    def _is_plain(self, rated: RatedInput) -> Mask:
        is_plain = np.ones(len(self._columns), dtype=bool)
        for column, value in rated.codes.values():
            is_plain &= self._columns[:, column] != value
        return is_plain


def _edge(edge: Edge | None, place: str) -> Entry:
    if edge is None:
        return Entry(place)
    if not isinstance(edge, date):
        return Entry(place, str(plain(edge)), number=edge)
    moment = edge if isinstance(edge, datetime) else datetime.combine(edge, time())
    return Entry(place, edge.isoformat(), date=days_since_epoch(moment, None))


def _words(rated: RatedInput, levels: Sequence[str]) -> list[str]:
    """A spec may give a level by its code, as a request may."""
    source = rated.source
    if source.type == "flag":
        return [_FLAG_SPELLINGS.get(level, level) for level in levels]
    index = CategoryIndex(source.categories or source.special)
    words = level_words(source) if source.categories else special_words(source)
    known = set(rated.words)
    positions = [None if level in known else index.find(level) for level in levels]
    return [level if position is None else words[position] for level, position in zip(levels, positions, strict=True)]
