"""How a text file parts its cells."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from tabserve.common.names import letters
from tabserve.tables.parsing.numbers import Habit, looks_numeric

WHITESPACE = " "
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)

_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)  # the earlier wins a tie, as it is the rarer inside a cell
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_SAMPLED_CELLS = 100


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    is_padded: bool = False
    """Whether a space stands between the delimiter and an opening quote."""

    @property
    def habit(self) -> Habit:
        return Habit("comma") if self.delimiter == ";" else Habit("point", is_firm=self.delimiter == ",")


def find_dialect(head: Sequence[str], expected: Collection[str]) -> Dialect:
    """`head` is the first lines that are not blank; `expected` are column names that the caller hopes for."""
    wanted = set(map(letters, expected))
    if head and (stated := SEPARATOR_LINE.fullmatch(head[0])):
        return _with_padding(stated[1], head)
    if head and letters(head[0]) in wanted and _is_one_column_with_commas(head):
        return Dialect("\t")
    dialects = [_with_padding(delimiter, head) for delimiter in _DELIMITERS]
    merits = {dialect: merit for dialect in dialects if (merit := _merit(dialect, head, wanted))}
    return max(merits, key=merits.__getitem__, default=Dialect(","))


def words(line: str) -> list[str]:
    return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]


def _with_padding(delimiter: str, head: Sequence[str]) -> Dialect:
    is_padded = any(f'{delimiter} "' in line and f'{delimiter}"' not in line for line in head)
    return Dialect(delimiter, is_padded)


def _is_one_column_with_commas(head: Sequence[str]) -> bool:
    """Under a lone name, the comma of 1,5 is part of the number."""
    name, *cells = head
    with_commas = sum("," in cell and looks_numeric(cell) for cell in cells)
    return "," not in name and with_commas > len(cells) / 2


def _merit(dialect: Dialect, head: Sequence[str], wanted: set[str]) -> tuple[int, int, float] | None:
    """The expected names that it finds, the lines that it parts evenly, and the share of numbers among the cells."""
    rows = _split(dialect, head)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return None
    width, even = widths.most_common(1)[0]
    last_cells = [cell for row in rows[-5:] for cell in row[:_SAMPLED_CELLS]]
    numeric = sum(map(looks_numeric, last_cells)) / max(len(last_cells), 1)
    if dialect.delimiter == WHITESPACE:
        is_punctuated = any(word.endswith((",", ";")) for word in rows[-1])
        tabs_suffice = head[0].rstrip().count("\t") == width - 1
        if even < 0.8 * len(rows) or not numeric or is_punctuated or tabs_suffice:
            return None
    names = max(_count_names(row, wanted) for row in rows)
    return names, even, numeric


def _count_names(row: list[str], wanted: set[str]) -> int:
    found = map(letters, row[:_SAMPLED_CELLS]) if wanted else ()
    return len(wanted.intersection(found))


def _split(dialect: Dialect, head: Sequence[str]) -> list[list[str]]:
    if dialect.delimiter == WHITESPACE:
        return list(map(words, head))
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(csv.reader(head, delimiter=dialect.delimiter, skipinitialspace=dialect.is_padded))
    return rows
