"""The ways in which a category's levels may be written, for engines that compare text more simply than the API."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict

from tabserve.common.names import fold, tidy
from tabserve.fields.categories import CategoryIndex, two_meanings
from tabserve.fields.cells import GapMarks
from tabserve.fields.field import Field
from tabserve.tariffs.inputs import level_words

BLANKS = "\t\n\r\u00a0\u202f\u3000"
"""Those that count as a space in engines without regular expressions."""

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")


class Spellings:
    """An engine tidies a text's spaces. It then finds the text in `exact`, or else its key in `keys`.

    A key is in lower case, without the zeros that pad a decimal, and without full stops at its end.
    """

    def __init__(self, field: Field) -> None:
        index = CategoryIndex(field.categories)
        words = level_words(field)
        marks = GapMarks(field.missing).words
        given = [spelling for level in field.categories for spelling in (level.label, level.code)]
        self.has_numbers = any(_NUMBER.fullmatch(text) for text in (*given, *marks, *two_meanings(field)))
        self.has_spaces = any(" " in fold(text) for text in (*given, *marks))
        self.gaps = sorted({key for mark in marks for text in _forms(mark) for key in self._keys(text)} - {""})
        """The keys that mean a gap."""

        self.refused = [key for text in two_meanings(field) if index.find(text) is None for key in self._keys(text)]
        """The keys that could be either of two levels."""

        found = {text: index.find(text) for spelling in given for text in _forms(spelling)}
        by_key: dict[str, dict[str, str]] = defaultdict(dict)
        for text, position in found.items():
            for key in self._keys(text) if position is not None else ():
                by_key[key][text] = words[position or 0]
        self.keys: dict[str, str] = {}
        self.exact: dict[str, str] = {}
        """For look-alikes such as `Aa` and `AA`, which share a key."""
        for key, by_text in by_key.items():
            if key in self.gaps:
                continue
            if len(set(by_text.values())) == 1:
                self.keys[key] = next(iter(by_text.values()))
            else:
                self.exact |= by_text

    def padded(self, key: str) -> list[str]:
        """For an engine that leaves a code's zeros on: the key, and the same with up to four decimals."""
        if not _NUMBER.fullmatch(key):
            return [key]
        whole, _, decimals = key.partition(".")
        return list(dict.fromkeys([key, *(f"{whole}.{decimals:0<{places}}" for places in range(1, 5))]))

    def _keys(self, text: str) -> list[str]:
        """Engines differ in the letters that they lower: SQLite knows only those of ASCII."""
        if text.isascii():
            lowered = [text.lower()]
        else:
            lowered = [text.lower(), "".join(letter.lower()[0] for letter in text), text.encode().lower().decode()]
        is_decimal = self.has_numbers and "." in text and _NUMBER.fullmatch(text)
        return list(dict.fromkeys((key.rstrip("0") if is_decimal else key).rstrip(".") for key in lowered))


def _forms(spelling: str) -> list[str]:
    """With accents stored in either way, and with the capitals that an engine might not lower."""
    text = tidy(spelling)
    if text.isascii():
        return [text]
    cases = (text, text.lower(), text.upper(), text.title(), text.capitalize(), fold(text))
    return list(dict.fromkeys(unicodedata.normalize(form, own) for own in cases for form in ("NFC", "NFD")))
