"""From a row's fields to what each table looks up, in SQL or in a spreadsheet's formulas."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from tabserve.fields.field import Field
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.translation import Language, Translator, Value
from tabserve.tariffs.inputs import MISSING, RatedInput, special_words


@dataclass(frozen=True)
class Reading:
    """Two expressions, of which one is a gap: the number that chooses a band, and the word that chooses a row."""

    number: str
    word: str


class FieldReader(Protocol):
    language: Language

    def read(self, field: Field) -> str:
        """The field's inner value, but a category's word for its position."""

    def read_group(self, field: Field, lookup: dict[str, str]) -> str:
        """Checks a category as `read` does, and gives the group that `lookup` has for its word."""

    def month(self, days: str) -> str:
        """From 0 for January."""


def readings(book: RateBook, reader: FieldReader) -> tuple[dict[str, Value], dict[str, Reading]]:
    """Each field's value, and what is looked up for each input that a table uses."""
    to = reader.language
    operands = {name for formula in book.formulas.values() for name in formula.names}
    values: dict[str, Value] = {}
    words = {}
    for field in book.read_fields:
        if field.name in book.lookups:
            words[field.name] = reader.read_group(field, book.lookups[field.name])
            if field.name not in operands:
                continue
        given = reader.read(field)
        if field.special:
            codes = [f"{given} = {to.number(code)}" for code in field.special_values]
            labels = list(zip(codes, map(to.text, special_words(field)), strict=True))
            words[field.name] = to.define(
                f"{field.name} code", to.choose([(to.is_gap(given), to.text(MISSING)), *labels], to.gap)
            )
            given = to.define(field.name, to.choose([(to.any_of(*codes), to.gap)], given))
        values[field.name] = Value(given)
    for name, formula in book.formulas.items():
        values[name] = Translator(to, name, values).value(formula.tree)

    inputs = {}
    for rated in book.used_inputs:
        number = to.gap if rated.source.type == "category" else _number(book, rated, values, reader)
        word = words.get(rated.name) or _word(rated, number, values, to)
        inputs[rated.name] = Reading(number if rated.has_bands else to.gap, word)
    return values, inputs


def _number(book: RateBook, rated: RatedInput, values: dict[str, Value], reader: FieldReader) -> str:
    to = reader.language
    source = rated.source
    own = values[source.name].text
    days = f"{to.floor}({own})"
    for_gap = to.gap
    if source.role == "derived":
        assert source.min is not None and source.max is not None
        low, high = to.number(source.min), to.number(source.max)
        number = to.choose([(f"{own} < {low}", low), (f"{own} > {high}", high)], own)
        for_gap = to.gap if source.optional else to.number(book.fill(rated))
    elif rated.kind == "distance":
        assert source.measured_from is not None
        event = values[source.measured_from].text
        number = to.choose([(to.is_gap(event), to.gap)], f"{own} - {event}")
    elif rated.kind == "weekday":
        number = f"{days} + 3 - 7 * {to.floor}(({days} + 3) / 7)"  # 1970 began on a Thursday
    elif rated.kind == "month":
        number = reader.month(own)
    elif rated.kind == "clock":
        number = f"{to.floor}(({own} - {days}) * 24 + 1e-6)"
    else:
        return own
    return to.define(rated.name, to.choose([(to.is_gap(own), for_gap)], number))


def _word(rated: RatedInput, number: str, values: dict[str, Value], to: Language) -> str:
    if rated.source.type == "category":
        own = values[rated.name].text
        cases, otherwise = [(to.is_gap(own), to.text(MISSING))], own
    else:
        cases, otherwise = [(to.is_gap(number), to.text(MISSING))], to.gap
        cases += [(f"{number} < {value + 1:.0f}", to.text(word)) for word, value in rated.levels.items()]
    if not rated.source.optional and len(cases) == 1:
        return otherwise
    return to.define(f"{rated.name} in words", to.choose(cases, otherwise))
