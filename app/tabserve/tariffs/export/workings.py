"""From a row's fields to what each table looks up, in SQL or in a spreadsheet's formulas."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from tabserve.fields.field import Field
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.translation import Language, Value
from tabserve.tariffs.inputs import CALENDAR_WORDS, FLAG_WORDS, MISSING, RatedInput


@dataclass(frozen=True)
class Reading:
    """Two expressions, each of which is a gap where the other is not. A gap in both is a missing value."""

    number: str
    word: str


class FieldReader(Protocol):
    language: Language

    def read(self, field: Field) -> str:
        """The field's inner value, but a category's word for its position."""

    def month(self, days: str) -> str:
        """From 0 for January."""


def readings(book: RateBook, reader: FieldReader) -> tuple[dict[str, Value], dict[str, Reading]]:
    """Each field's value, and what is looked up for each input that a table uses."""
    values = {field.name: Value(reader.read(field)) for field in book.read_fields}
    return values, {each.name: _reading(each, values, reader) for each in book.used_inputs}


def _reading(rated: RatedInput, values: dict[str, Value], reader: FieldReader) -> Reading:
    to = reader.language
    source = rated.source
    own = values[source.name].text
    if source.type == "category":
        return Reading(to.gap, own)

    unknown = [(to.is_gap(own), to.gap)]
    days = f"{to.floor}({own})"
    number = own
    if rated.kind == "distance":
        assert source.measured_from is not None
        number = f"{own} - {values[source.measured_from]}"
    elif rated.kind == "weekday":
        number = f"{days} + 3 - 7 * {to.floor}(({days} + 3) / 7)"  # 1970 began on a Thursday
    elif rated.kind == "month":
        number = reader.month(own)
    elif rated.kind == "clock":
        number = f"{to.floor}(({own} - {days}) * 24 + 1e-6)"
    if number != own:
        number = to.define(rated.name, to.choose(unknown, number))
    if rated.has_bands:
        return Reading(number, to.gap)

    words = CALENDAR_WORDS.get(rated.kind, FLAG_WORDS)
    cases = [(f"{number} = {position}", to.text(word)) for position, word in enumerate(words)]
    return Reading(to.gap, to.define(f"{rated.name} in words", to.choose(unknown + cases, to.text(MISSING))))
