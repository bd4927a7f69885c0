"""Numbers as people write them: separators, currency and percent signs, durations, and either decimal mark."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from tabserve.common.arrays import Floats, Mask
from tabserve.fields.cells import GAPS
from tabserve.fields.lengths import LENGTH_START, TWO_UNITS, parse_length
from tabserve.fields.times import parse_duration
from tabserve.fields.units import DURATION, shifted
from tabserve.tables.options import Decimal
from tabserve.tables.parsing.cells import TypedCells, factorised

FILE_GAPS = sorted(GAPS | {"nan", "–", "—"})
_CURRENCY_WORDS = r"USD|EUR|GBP|CHF|SEK|NOK|DKK|PLN|AUD|CAD|NZD|INR|JPY|CNY|KRW|Rs\.?|kr\.?|zł|Kč|元|円|원"
SIGN = rf"(?:[A-Z]{{0,2}}[$€£¥₩₹₽₺₪฿₫]|{_CURRENCY_WORDS}|%)"
_LOOKS_NUMERIC = re.compile(rf"[-+−(]?\s*{SIGN}?\s*[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?\s*{SIGN}?[-)]?")
_LONGEST_NUMBER = 60
_FEW_CELLS = 4000  # with no more, finding the distinct ones takes longer than reading all
_SPACED_GROUP = "(?:[ '’]([0-9]{3}))"
_TO_DIGITS = (
    ("−", "-"),
    (r"^(\p{Sc}\s*-|-\s*\p{Sc})$", "0"),  # a spreadsheet's accounting format shows zero so
    (rf"^([-+(]?)\s*{SIGN}\s*", "$1"),
    (rf"\s*{SIGN}(\)?)$", "$1"),
    (r"^\(([0-9.,' ]+)\)$|^([0-9][0-9.,' ]*)-$", "-$1$2"),  # a ledger's negatives
    (rf"^([-+]?[0-9]{{1,3}}){_SPACED_GROUP}{_SPACED_GROUP}?{_SPACED_GROUP}?", "$1$2$3$4"),
)


def _pattern(mark: str, separator: str) -> str:
    western = rf"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+"
    indian = rf"[1-9][0-9]?(?:{separator}[0-9]{{2}})+{separator}[0-9]{{3}}"
    return rf"^[-+]?(?:(?:{western}|{indian}|[0-9]+)(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?$"


_PATTERNS: dict[Decimal, str] = {"point": _pattern(r"\.", ","), "comma": _pattern(",", r"\.")}
OTHER_MARK: dict[Decimal, Decimal] = {"point": "comma", "comma": "point"}


@dataclass(frozen=True)
class Habit:
    """The decimal mark that a kind of file usually has."""

    mark: Decimal
    is_firm: bool = False
    """Whether it holds with no evidence from the cells."""


FIRM_POINT = Habit("point", is_firm=True)


@dataclass(frozen=True)
class Amounts:
    values: Floats
    """`[rows]`, with NaN for a gap and for whatever is not a finite number."""
    signs: pl.Series | None
    """Each number's currency, percent sign or mark of a duration; None in a column without any."""

    def by_sign(self) -> dict[str, Mask]:
        if self.signs is None:
            return {}
        is_number = ~np.isnan(self.values)
        found = self.signs.filter(is_number).drop_nulls().unique().sort()
        return {sign: self.signs.eq_missing(sign).to_numpy() & is_number for sign in found}

    def converted(self, shifts: Mapping[str, int | None]) -> Floats:
        """The values moved by each sign's power of ten, and NaN where that is None."""
        values = self.values if self.signs is None else self.values.copy()
        for sign, rows in self.by_sign().items():
            places = shifts[sign]
            if places is None:
                values[rows] = np.nan
            elif places:
                distinct, codes = np.unique(values[rows], return_inverse=True)
                values[rows] = np.array([shifted(value, places) for value in distinct.tolist()])[codes]
        return values


def looks_numeric(cell: str) -> bool:
    if len(cell) >= _LONGEST_NUMBER:
        return False
    return _LOOKS_NUMERIC.fullmatch(unicodedata.normalize("NFKC", cell).strip()) is not None


def find_gaps(text: pl.Series) -> Mask:
    """The cells that stand for a missing number or date."""
    return text.str.strip_chars().str.to_lowercase().is_in(FILE_GAPS).to_numpy()


def read_amounts(cells: TypedCells, mark: Decimal, *, is_quantity: bool = False) -> Amounts:
    """`mark` bears only on the cells that are text.

    A lone unit, as in 36 months or 5m, makes a length of time only in a column that is known to be a quantity, or that
    also has lengths in two units.
    """
    found = [_typed(part) for part in cells.parts]
    if cells.written is not None:
        found.append(_parsed(cells.written, mark, is_quantity))
    parts = list(filter(None, found))
    if len(parts) == 1 and cells.signs is None and not np.isinf(parts[0].values).any():
        return Amounts(parts[0].values.copy(), parts[0].signs)
    values = np.full(len(cells), np.nan)
    signs = cells.signs
    for amounts in parts:
        np.copyto(values, amounts.values, where=np.isfinite(amounts.values))
        if amounts.signs is not None:
            signs = amounts.signs if signs is None else signs.fill_null(amounts.signs)
    return Amounts(values, signs)


def readable_marks(written: pl.Series) -> tuple[Mask, Mask]:
    """Of the cells with a point or a comma, those that are numbers under a decimal point, and under a comma."""
    distinct, codes = factorised(written) if len(written) > _FEW_CELLS else (written, slice(None))
    digits = pl.first().str
    has_mark = digits.contains("[.,]").fill_null(False)
    readings = {mark: has_mark & digits.contains(pattern) for mark, pattern in _PATTERNS.items()}
    point, comma = _digits(distinct).to_frame().select(**readings)
    return point.to_numpy()[codes], comma.to_numpy()[codes]


def _typed(part: pl.Series) -> Amounts | None:
    if part.dtype.is_integer() or part.dtype == pl.Float64:
        return Amounts(part.cast(pl.Float64).to_numpy(), None)
    if part.dtype.is_numeric():
        # By its shortest digits: 0.1 in single precision means 0.1.
        return Amounts(part.cast(pl.String).cast(pl.Float64).to_numpy(), None)
    if part.dtype in (pl.Duration, pl.Time):
        microseconds = part.cast(pl.Duration("us")).to_physical().cast(pl.Float64)
        return Amounts(microseconds.to_numpy() / 1e6, _where(part.is_not_null(), DURATION))
    return None


def _parsed(written: pl.Series, mark: Decimal, is_quantity: bool) -> Amounts:
    plain = written
    if mark != "point":
        has_point = written.str.contains(".", literal=True).fill_null(False)
        plain = written.set(has_point, None)
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() == written.null_count():
        return Amounts(numbers.to_numpy(), None)

    rest, codes = factorised(written.set(numbers.is_not_null(), None))
    others, signs = _elaborate(rest, mark, is_quantity)
    values = numbers.fill_null(others.gather(codes))
    return Amounts(values.to_numpy(), signs.gather(codes) if signs.count() else None)


def _elaborate(texts: pl.Series, mark: Decimal, is_quantity: bool) -> tuple[pl.Series, pl.Series]:
    """The number and the sign of each text that is more than plain digits."""
    digits = _digits(texts)
    separator = "," if mark == "point" else "."
    ungrouped = digits.str.replace_all(separator, "", literal=True).str.replace(",", ".", literal=True)
    is_number = digits.str.contains(_PATTERNS[mark]).fill_null(False)
    numbers = ungrouped.cast(pl.Float64, strict=False).set(~is_number, None)

    signs = _signs(texts)
    if lengths := _lengths(texts, is_quantity):
        found, (sizes, units) = list(lengths), zip(*lengths.values(), strict=True)
        numbers = numbers.fill_null(texts.replace_strict(found, sizes, default=None))
        signs = signs.fill_null(texts.replace_strict(found, units, default=None))
    return numbers, signs


def _signs(written: pl.Series) -> pl.Series:
    if _is_bare(written):
        return written.clear(len(written))
    last_sign = written.str.normalize("NFKC").str.extract(rf"({SIGN})[-\s)0-9.,'’−+eE]*$")
    return last_sign.str.strip_chars_end(".")


def _lengths(written: pl.Series, is_quantity: bool) -> dict[str, tuple[float, str]]:
    """For each text that is a length of time, its size and sign."""
    candidates = written.filter(written.str.contains(rf"^\s*-?[0-9]+(:| day)|{LENGTH_START}"))
    spelt = {text: length for text in candidates if (length := parse_length(text))}
    if not (is_quantity or any(re.match(TWO_UNITS, text) for text in spelt)):
        spelt = {}
    clocks = {text: (seconds, DURATION) for text in candidates if (seconds := parse_duration(text)) is not None}
    return spelt | clocks


def _where(mask: pl.Series, sign: str) -> pl.Series:
    return pl.select(pl.when(mask).then(pl.lit(sign))).to_series()


def _is_bare(written: pl.Series) -> bool:
    return not written.str.contains("[^0-9.,-]|[0-9]-").any()


def _digits(written: pl.Series) -> pl.Series:
    """Only the minus, digits, points and commas."""
    if _is_bare(written):
        return written
    text = written.str.normalize("NFKC").str.strip_chars()
    for pattern, replacement in _TO_DIGITS:
        text = text.str.replace(pattern, replacement)
    return text
