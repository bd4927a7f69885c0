"""The formulas that find a row's cell on a table's own sheet, so that edits there count."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from openpyxl.utils import get_column_letter, quote_sheetname

from tabserve.tariffs.book import Page, RateBook
from tabserve.tariffs.export.sheet_fields import SheetFields, place_in
from tabserve.tariffs.export.sheet_formulas import EPOCH_DAY
from tabserve.tariffs.export.workings import Reading
from tabserve.tariffs.inputs import MISSING, SEPARATOR, RatedInput, special_words
from tabserve.tariffs.lines import ROW_COLUMNS

_SPARE_ROWS = 100  # so that lines added below a table are read


@dataclass(frozen=True)
class Titles:
    """Of one rating table's sheets."""

    base: str
    pages: list[str]
    lookups: dict[str, str]
    """By the field whose levels each groups."""


class SheetTables:
    def __init__(self, fields: SheetFields, book: RateBook, titles: Titles, readings: Mapping[str, Reading]) -> None:
        self._to = fields.language
        self._fields = fields
        self._book = book
        self._titles = titles
        self._words = {rated.name: self._word(rated, readings[rated.name]) for rated in book.used_inputs}
        self._numbers = {
            rated.name: self._number(rated, readings[rated.name]) for rated in book.used_inputs if rated.has_bands
        }

    def cells(self) -> list[str]:
        """The base, and then each table's."""
        found = map(self._cell, self._book.pages, self._titles.pages)
        return [f"{quote_sheetname(self._titles.base)}!$B$2*1", *found]

    def _word(self, rated: RatedInput, reading: Reading) -> str:
        """What chooses a line of levels, between separators. For a band it is empty."""
        to, field = self._to, reading.field
        own = self._fields.read(field) if field.type == "category" else reading.number
        values = rated.levels | dict(zip(special_words(field), field.special_values, strict=True))
        if field.type == "category":
            word = to.choose([(to.is_gap(own), to.text(MISSING))], own)
        else:
            cases = [(f"{own}={to.number(value)}", to.text(word)) for word, value in values.items()]
            word = to.choose([(to.is_gap(own), to.text(MISSING)), *cases], to.gap)
        if title := self._titles.lookups.get(rated.name):
            last = len(self._book.lookups[rated.name]) + 1 + _SPARE_ROWS
            words, groups = (f"{quote_sheetname(title)}!${letter}$2:${letter}${last}" for letter in "BC")
            place = to.define(f"{rated.name} in its lookup", place_in(words, to.define(f"{rated.name} level", word)))
            word = f"IF({place}>0,LOWER(TRIM(INDEX({groups},{place}))),NA())"
        return to.define(f"{rated.name} as a level", f'"{SEPARATOR}"&{word}&"{SEPARATOR}"')

    def _number(self, rated: RatedInput, reading: Reading) -> str:
        """What chooses a band. It is a gap where a word chooses the line."""
        to = self._to
        number = f"{reading.number}+{EPOCH_DAY}" if rated.is_date else reading.number
        has_no_word = f'{self._words[rated.name]}="{SEPARATOR * 2}"'
        return to.define(f"{rated.name} for its band", to.choose([(has_no_word, number)], to.gap))

    def _cell(self, page: Page, title: str) -> str:
        """The one line that holds, or else #N/A. A table whose sheet has been deleted counts for nothing."""
        last_row = 1 + len(page.table.cells) + _SPARE_ROWS

        def column(position: int) -> str:
            letter = get_column_letter(position + 1)
            return f"{quote_sheetname(title)}!${letter}$2:${letter}${last_row}"

        cells = column(len(page.inputs) * len(ROW_COLUMNS[0]))
        tests = [f'({column(0)}<>"")', f'({cells}<>"")']
        for axis, rated in enumerate(page.inputs):
            low, high, levels = (column(axis * len(ROW_COLUMNS[0]) + offset) for offset in (1, 2, 3))
            listed = f'SUBSTITUTE(SUBSTITUTE(TRIM({levels})," {SEPARATOR}","{SEPARATOR}"),"{SEPARATOR} ","{SEPARATOR}")'
            test = f'({levels}<>"")*ISNUMBER(FIND({self._words[rated.name]},"{SEPARATOR}"&{listed}&"{SEPARATOR}"))'
            if number := self._numbers.get(rated.name):
                # Text compares as above every number. Times 1, an edge stored as text is its number, or an error.
                within = f'(({low}="")+({low}*1<={number})>0)*(({high}="")+({high}*1>{number})>0)'
                test += f'+({levels}="")*ISNUMBER({number})*{within}'
            tests.append(f"({test})")
        holds = "*".join(tests)
        neutral = 1 if self._book.tariff.unit == "factor" else 0
        return f"IF(ISREF({cells}),IF(SUMPRODUCT({holds})=1,SUMPRODUCT({holds}*{cells}),NA()),{neutral})"
