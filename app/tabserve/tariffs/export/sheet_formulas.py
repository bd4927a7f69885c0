"""A spreadsheet's formulas, within Excel's limits, which LibreOffice does not keep."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from functools import partial
from typing import Any

from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import DEFAULT_FONT, Alignment, Font, PatternFill
from openpyxl.worksheet.worksheet import Worksheet

from tabserve.common.errors import TabserveError, shorten
from tabserve.common.figures import plain
from tabserve.tariffs.export.language import Cases, Language

FONT = partial(Font, name=DEFAULT_FONT.name, size=DEFAULT_FONT.size)
BOLD = FONT(bold=True)
RIGHT = Alignment(horizontal="right")
EDITABLE = PatternFill("solid", fgColor="FFF8DC")
EPOCH_DAY = "DATE(1970,1,1)"
LONGEST_FORMULA = 8192
_LONGEST_LITERAL = 120  # Excel's limit is 255, and an emoji counts twice
_LONGEST_PART = 1500  # a few of them fit in one formula
_MOST_PARTS = 15  # Excel nests 64 deep, and takes 255 arguments


def put(sheet: Worksheet, row: int, column: int, value: str | float | date | None) -> Any:
    """Text stays text, whatever it begins with."""
    if not isinstance(value, str):
        return sheet.cell(row, column, value)
    cell = sheet.cell(row, column, ILLEGAL_CHARACTERS_RE.sub("?", value))
    cell.data_type = "s"
    return cell


def put_formula(sheet: Worksheet, row: int, column: int, expression: str, name: str) -> Any:
    if len(expression) >= LONGEST_FORMULA:
        raise TabserveError(f"'{shorten(name)}' needs a formula of more than Excel's {LONGEST_FORMULA:,} characters.")
    return sheet.cell(row, column, f"={expression}")


class SheetFormulas(Language):
    """Each definition is a line of one sheet, and so is each piece of a long expression. A gap is empty text."""

    gap = '""'
    spreads_gaps = False

    def __init__(self, sheet: Worksheet) -> None:
        self._sheet = sheet
        self._lines = 0

    def define(self, name: str, expression: str, remark: str = "") -> str:
        self._lines += 1
        put(self._sheet, self._lines, 1, name.strip())
        put_formula(self._sheet, self._lines, 2, expression, name)
        put(self._sheet, self._lines, 3, remark or None)
        return f"{self._sheet.title}!$B${self._lines}"

    def choose(self, cases: Cases, otherwise: str) -> str:
        for count, (condition, value) in enumerate(reversed(cases), 1):
            if len(otherwise) > _LONGEST_PART or count % _MOST_PARTS == 0:
                otherwise = self.define("(or else)", otherwise)
            otherwise = f"IF({condition},{value},{otherwise})"
        return otherwise

    def is_gap(self, value: str) -> str:
        return f'{value}=""'

    def is_given(self, value: str) -> str:
        return f'{value}<>""'

    def all_of(self, *conditions: str) -> str:
        return self._combined(conditions or ["TRUE"], lambda parts: f"AND({','.join(parts)})")

    def any_of(self, *conditions: str) -> str:
        return self._combined(conditions or ["FALSE"], lambda parts: f"OR({','.join(parts)})")

    def if_given(self, values: Sequence[str], condition: str) -> str:
        return self.choose([(self.all_of(*map(self.is_given, values)), condition)], "FALSE") if values else condition

    def number(self, value: float) -> str:
        return repr(plain(value)) if value >= 0 else f"({plain(value)!r})"

    def text(self, word: str) -> str:
        word = ILLEGAL_CHARACTERS_RE.sub("?", word)
        pieces = [word[start : start + _LONGEST_LITERAL] for start in range(0, len(word) or 1, _LONGEST_LITERAL)]
        return self._combined(['"' + piece.replace('"', '""') + '"' for piece in pieces], "&".join)

    def is_word(self, value: str, word: str) -> str:
        return f"EXACT({value},{word})"

    def among(self, value: str, words: Iterable[str]) -> str:
        return self.any_of(*(self.is_word(value, self.text(word)) for word in sorted(words)))

    def joined(self, texts: Sequence[str]) -> str:
        return f"TRIM({self._combined(texts, '&'.join)})"

    def floor(self, number: str) -> str:
        return f"INT({number})"

    def logarithm(self, number: str) -> str:
        return f"LN({number})"

    def _combined(self, parts: Sequence[str], combine: Callable[[Sequence[str]], str]) -> str:
        if len(parts) == 1:
            return parts[0]
        if len(parts) <= _MOST_PARTS and sum(map(len, parts)) <= _LONGEST_PART:
            return combine(parts)
        halves = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        return combine([self.define("(a part)", self._combined(half, combine)) for half in halves])
