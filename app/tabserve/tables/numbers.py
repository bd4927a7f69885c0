"""Numbers as people write them: separators, currency and percent signs, and either decimal mark."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

import polars as pl

from tabserve.fields.cells import GAPS
from tabserve.tables.options import Decimal

FILE_GAPS = sorted(GAPS | {"nan", "–", "—"})
_CURRENCY_WORDS = r"USD|EUR|GBP|CHF|SEK|NOK|DKK|PLN|AUD|CAD|NZD|INR|JPY|CNY|KRW|Rs\.?|kr\.?|zł|Kč|元|円|원"
_SYMBOL = rf"(?:[A-Z]{{0,2}}[$€£¥₩₹₽₺₪฿₫]|{_CURRENCY_WORDS}|%)"
_LOOKS_NUMERIC = re.compile(rf"[-+−(]?\s*{_SYMBOL}?\s*[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?\s*{_SYMBOL}?\)?")


def _pattern(mark: str, separator: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+|[1-9][0-9]?(?:{separator}[0-9]{{2}})+{separator}[0-9]{{3}}"
    return rf"^[-+]?(?:(?:{grouped}|[0-9]+)(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?$"


_PATTERNS: dict[Decimal, str] = {"point": _pattern(r"\.", ","), "comma": _pattern(",", r"\.")}


def looks_numeric(cell: str) -> bool:
    return len(cell) < 60 and _LOOKS_NUMERIC.fullmatch(unicodedata.normalize("NFKC", cell).strip()) is not None


def is_gap(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().is_in(FILE_GAPS)


def parse_numbers(cells: pl.Series, decimal: Decimal) -> pl.Series:
    """Null wherever a cell is not a finite number in this format."""
    bare = _bare(cells)
    digits = bare.str.replace_all("," if decimal == "point" else ".", "", literal=True).str.replace(",", ".")
    numbers = digits.cast(pl.Float64, strict=False)
    return numbers.set(~(bare.str.contains(_PATTERNS[decimal]) & numbers.is_finite().fill_null(False)), None)


@dataclass
class DecimalEvidence:
    """How many of a column's cells can be read with only one of the two marks."""

    point: int = 0
    comma: int = 0
    ambiguous: tuple[int, str] | None = None
    """The first cell, such as 1,234, that has a different value under each."""

    @property
    def verdict(self) -> Decimal | None:
        return None if self.point == self.comma else "point" if self.point > self.comma else "comma"

    def add(self, cells: pl.Series, lines: list[int]) -> None:
        marked = cells.str.contains("[.,]").arg_true()
        if not len(marked):
            return
        bare = _bare(cells.gather(marked))
        point, comma = bare.str.contains(_PATTERNS["point"]), bare.str.contains(_PATTERNS["comma"])
        self.point += int((point & ~comma).sum())
        self.comma += int((comma & ~point).sum())
        if self.ambiguous is None and len(both := marked.filter(point & comma)):
            self.ambiguous = lines[both[0]], cells[both[0]].strip()


def _bare(cells: pl.Series) -> pl.Series:
    """Only the sign, digits, points and commas."""
    if not cells.str.contains("[^0-9.,-]").any():
        return cells
    return (
        cells.str.normalize("NFKC")
        .str.strip_chars()
        .str.replace("−", "-", literal=True)
        .str.replace(r"^\p{Sc}\s*-$|^-\s*\p{Sc}$", "0")  # a spreadsheet's accounting format shows zero so
        .str.replace(rf"^([-+(]?)\s*{_SYMBOL}\s*", "$1")
        .str.replace(rf"\s*{_SYMBOL}(\)?)$", "$1")
        .str.replace(r"^\(([0-9.,' ]+)\)$", "-$1")
        .str.replace(r"^([-+]?[0-9]{1,3})(?:[ '’]([0-9]{3}))(?:[ '’]([0-9]{3}))?(?:[ '’]([0-9]{3}))?", "$1$2$3$4")
    )
