"""From the words of a line to the row of a table that it means."""

from __future__ import annotations

import math
from collections.abc import Sequence

from tabserve.common.errors import listing, shorten
from tabserve.common.figures import figure
from tabserve.common.names import HeaderIndex, category_key, did_you_mean, fold, tidy
from tabserve.tariffs.book import GROUP, Row
from tabserve.tariffs.edits.reading import Entry
from tabserve.tariffs.inputs import SEPARATOR, RatedInput


class Names:
    """Finds inputs and levels as a person or a spreadsheet may have respelled them."""

    def __init__(self, inputs: Sequence[RatedInput]) -> None:
        self._inputs = inputs
        self._index = HeaderIndex([each.name for each in inputs])
        self._words = {each.name: set(each.words) for each in inputs}
        self._groups: dict[str, dict[str, list[str]]] = {each.name: {} for each in inputs if each.kind == "effect"}
        self._grouped: dict[tuple[str, str], Entry] = {}
        self._by_key: dict[tuple[str, str], list[str]] = {}
        for each in inputs:
            for word in each.words:
                self._by_key.setdefault((each.name, category_key(word)), []).append(word)

    def add_to_group(self, field: Entry, levels: Entry, group: Entry) -> None:
        rated = self.input(field)
        if rated.name not in self._groups:
            raise group.error(f"'{rated.name}' has no lookup. List levels that share a cell on its line.")
        for word in (self._word(rated, part, levels) for part in _parts(levels)):
            first = self._grouped.setdefault((rated.name, word), levels)
            if first is not levels:
                raise levels.error(f"'{shorten(word)}' is given a group twice. The first is at {first.place}.")
            self._groups[rated.name].setdefault(fold(group.text), []).append(word)

    def input(self, field: Entry) -> RatedInput:
        found = self._index.find(field.text.removeprefix("'")) if field.text else []
        if len(found) != 1:
            known = [each.name for each in self._inputs]
            hint = did_you_mean(field.text, known) or f" It can rate {listing(known)}."
            raise field.error(f"{field.quoted} is not an input of this model.{hint}")
        return self._inputs[found[0]]

    def row(self, field: Entry, low: Entry, high: Entry, levels: Entry) -> tuple[Row, Entry]:
        rated = self.input(field)
        edge = low if low.text else high
        if edge.text and not rated.has_bands:
            raise edge.error(f"'{rated.name}' has levels, not bands.")
        if edge.text and levels.text:
            raise levels.error("a line has a band or levels, not both. Give each its own line.")
        if levels.text:
            words = [word for part in _parts(levels) for word in self._members(rated, part, levels)]
            return Row(rated, words=tuple(words)), levels
        if not rated.has_bands:
            raise levels.error(f"name a level of '{rated.name}': {listing(rated.words)}.")
        row = Row(rated, _edge(rated, low, -math.inf), _edge(rated, high, math.inf))
        if row.low >= row.high:
            raise high.error(f"the band from {low.quoted} to below {high.quoted} is empty.")
        return row, edge

    def _members(self, rated: RatedInput, text: str, entry: Entry) -> list[str]:
        groups = self._groups.get(rated.name)
        if groups and (fold(text) in groups or fold(text).startswith(f"{GROUP} ")):
            return groups.get(fold(text), [])
        return [self._word(rated, text, entry)]

    def _word(self, rated: RatedInput, text: str, entry: Entry) -> str:
        text = tidy(text)
        for spelling in (text.removeprefix("'"), text):
            if spelling in self._words[rated.name]:
                return spelling
            look_alikes = self._by_key.get((rated.name, category_key(spelling)), [])
            if len(look_alikes) == 1:
                return look_alikes[0]
        hint = did_you_mean(text, rated.words) or (f" It has {listing(rated.words)}." if rated.words else "")
        raise entry.error(f"'{shorten(text)}' is not a level of '{rated.name}'.{hint}")


def _parts(levels: Entry) -> list[str]:
    return [part for part in levels.text.split(SEPARATOR) if part.strip()] or [levels.text]


def _edge(rated: RatedInput, entry: Entry, unbounded: float) -> float:
    if not entry.text:
        return unbounded
    edge = entry.date if rated.is_date else entry.number
    if math.isnan(edge):
        kind = "a date" if rated.is_date else "a number"
        raise entry.error(f"an edge of '{rated.name}' must be {kind}, or empty for no limit, not {entry.quoted}.")
    low, high = rated.source.min, rated.source.max
    if rated.source.formula and low is not None and high is not None and not low <= edge <= high:
        limits = f"{figure(low)} and {figure(high)}"
        raise entry.error(f"'{rated.name}' is held between {limits}, so no row would cross an edge at {entry.quoted}.")
    return edge
