"""How differently typed names and categories are recognised as the same."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise

LONGEST_TEXT = 1000
"""Texts are compared by this many characters: normalising can make one many times longer."""

_WORD_BOUNDARY = re.compile(
    r"(?<=[a-z0-9])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])"  # medInc
    r"|(?<=[A-Z])(?=[A-Z][a-z]{2})(?!(?<=(?<![A-Z])I)D)"  # MSZoning
    r"|(?<=(?<![A-Z])ID)(?=[a-z]{2})"  # IDpol
)
_PADDED_DECIMAL = re.compile(r"-?(0|[1-9]\d*)\.\d*0")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(text: str) -> str:
    """The text without differences of case, width, accent storage or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text.strip()[:LONGEST_TEXT]).casefold().split())


def category_key(text: str) -> str:
    """`3.0` is the code `3` and `Male.` is `male`, while `00501` and `501` stay apart."""
    key = fold(text)
    unpadded = key.rstrip("0") if _PADDED_DECIMAL.fullmatch(key) else key
    return unpadded.removesuffix(".") or key


def snake_case(column: str) -> str:
    spaced = _WORD_BOUNDARY.sub(" ", unicodedata.normalize("NFKC", column[:LONGEST_TEXT])).lower()
    words = "".join(map(_letter_or_space, spaced)).split()
    return "_".join(words)


def name_words(name: str) -> set[str]:
    """The words without their digits, and each two neighbours joined: `charged_off1` has `chargedoff` too."""
    words = re.findall(r"[^_\d]+", snake_case(name))
    return {*words, *map("".join, pairwise(words))}


def _letter_or_space(character: str) -> str:
    # Marks count as letters: Devanagari and Thai write their vowels with them.
    return character if unicodedata.category(character)[0] in "LNM" else " "


def letters(name: str) -> str:
    """What `MedInc`, `MEDINC` and `med_inc` share."""
    return snake_case(name).replace("_", "").casefold() or fold(name)


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_letters = {letters(choice): choice for choice in choices}
    matches = difflib.get_close_matches(letters(word[:100]), by_letters, n=1, cutoff=0.6)
    return by_letters[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    match = nearest(word, choices)
    return f" Did you mean '{match}'?" if match else ""


class HeaderIndex:
    """Finds columns by name: as spelled where possible, otherwise by their letters alone."""

    def __init__(self, header: Sequence[str]) -> None:
        self._indexes: list[dict[str, list[int]]] = [{}, {}]
        for position, name in enumerate(header):
            for index, key in zip(self._indexes, (fold, letters), strict=True):
                index.setdefault(key(name), []).append(position)

    def find(self, *spellings: str) -> list[int]:
        """The positions that match best: more than one means that the header is ambiguous."""
        for index, key in zip(self._indexes, (fold, letters), strict=True):
            for spelling in spellings:
                if found := index.get(key(spelling)):
                    return found
        return []


def natural_order(text: str) -> list[tuple[int, str]]:
    """A key that sorts `part 2` before `part 10`."""
    parts = re.split(r"(\d+)", text.casefold())
    return [(len(part) if part.isdecimal() else 0, part) for part in parts]
