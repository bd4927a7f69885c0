"""What a sign beside a number means to a field: a currency, a percentage or a length of time."""

from __future__ import annotations

import re
import unicodedata

from tabserve.fields.field import Field

PERCENT = "%"
"""The sign of a number written as 30%."""
FRACTION = "fraction"
"""The sign of a sheet's 0.3 that is shown as 30%."""
DURATION = "h:mm:ss"
"""The sign of a length of time or a clock time, counted in seconds."""
MONTHS = "months"
"""The sign of a length of time that is spelt in years and months, and counted in months."""

_DOLLARS = "USD CAD AUD NZD SGD HKD MXN BRL TWD ARS CLP COP"
_CROWNS = "SEK NOK DKK ISK"
_MEANINGS = {
    "$": _DOLLARS,
    "dollar": _DOLLARS,
    "dollars": _DOLLARS,
    "US$": "USD",
    "R$": "BRL",
    "NZ$": "NZD",
    "HK$": "HKD",
    "A$": "AUD",
    "AU$": "AUD",
    "C$": "CAD",
    "CA$": "CAD",
    "S$": "SGD",
    "MX$": "MXN",
    "NT$": "TWD",
    "€": "EUR",
    "euro": "EUR",
    "euros": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "円": "JPY",
    "元": "CNY",
    "₩": "KRW",
    "원": "KRW",
    "₹": "INR",
    "Rs": "INR",
    "₽": "RUB",
    "₺": "TRY",
    "₪": "ILS",
    "฿": "THB",
    "₫": "VND",
    "kr": _CROWNS,
    "zł": "PLN",
    "Kč": "CZK",
    "CHF": "CHF",
}
_CURRENCIES = {sign: frozenset(codes.split()) for sign, codes in _MEANINGS.items()}
_CURRENCIES |= {code: frozenset([code]) for codes in _CURRENCIES.values() for code in codes}
_UNIT_WORD = re.compile(r"[A-Z]{0,2}\$|[€£¥₩₹₽₺₪฿₫円元원]|[A-Za-zčł]+")
_PERCENT_UNIT = re.compile(r"%|per ?cent|\bpct\b", re.IGNORECASE)


def same_unit(first: str, second: str) -> bool:
    """Whether two signs can mean the same, as $ and USD can."""
    if first == second or {first, second} == {PERCENT, FRACTION}:
        return True
    return bool(_currencies(first) & _currencies(second))


def decimal_shift(field: Field, sign: str) -> int | None:
    """The power of ten that turns a number with this sign into the field's value; None if the sign is foreign to it."""
    if field.duration or sign == DURATION:
        return 0 if field.duration and sign == DURATION else None
    if sign == MONTHS:
        return 0 if field.unit == MONTHS else None
    percent = field.percent or ("points" if _PERCENT_UNIT.search(field.unit or "") else None)
    if sign in (PERCENT, FRACTION):
        return None if percent is None else percent_shift(sign, as_fraction=percent == "fraction")
    if percent or (_currencies(field.unit or "") and not same_unit(field.unit or "", sign)):
        return None
    return 0


def foreign_header_sign(field: Field, header: str) -> str | None:
    """A currency sign in a column's name that is neither the field's unit nor in the name it was trained under."""
    own = _currencies(field.unit or "") | _currencies(field.column)
    for sign in unicodedata.normalize("NFKC", header):
        is_new_sign = unicodedata.category(sign) == "Sc" and sign not in field.column
        if is_new_sign and own and not own & _currencies(sign):
            return sign
    return None


def percent_shift(sign: str, *, as_fraction: bool) -> int:
    if sign == PERCENT and as_fraction:
        return -2
    return 2 if sign == FRACTION and not as_fraction else 0


def shifted(number: float, places: int) -> float:
    """0.07 becomes exactly 7, which multiplying by 100 misses."""
    return float(f"{number * 10.0**places:.15g}") if places else number


def foreign_sign_hint(field: Field, sign: str) -> str:
    if sign in (PERCENT, FRACTION) and not field.unit:
        return " It was trained on plain numbers, and a percentage such as 30% could mean 30 or 0.3: give the number."
    if not field.unit:
        return ""
    shown = PERCENT if sign == FRACTION else sign
    return f" Its unit is {field.unit}, but this is in {shown}."


def _currencies(unit: str) -> set[str]:
    return {code for word in _UNIT_WORD.findall(unit) for code in _CURRENCIES.get(word, ())}
