"""Cutting a sheet's XML into cells.

Nearly all of it is a few tags, repeated. In XML a `<` always opens a tag, so the text is split at those, whole columns
at a time, and only a cell that holds more than a bare value is left to the parser.
"""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import IO

import numpy as np
import polars as pl

from tabserve.common.arrays import Indices
from tabserve.tables.readers.workbook.book import Merge

TRUE = ("1", "true")

_BLOCK_CHARACTERS = 2**22
_ROOT = re.compile(r"<(\w+:|)worksheet\b")
_NOT_MARKUP = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_MERGED = re.compile(r"""<mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})["']""")
_LETTERS = 26


@dataclass(frozen=True)
class XmlCells:
    """Those of some whole rows that have any content."""

    lines: Indices
    columns: Indices
    markup: pl.Series
    """Each cell's attributes without its address, then `>`, then its content."""
    hidden_lines: list[int]
    merges: list[Merge]


def xml_cells(file: IO[bytes]) -> Iterator[XmlCells]:
    last_line = 0
    for text in _whole_rows(file):
        # Each tag of a row or a cell now has a space after its name.
        block = pl.Series([text]).str.replace_all(r"<(row|c)([>/\t\r\n])", "<$1 $2")
        rows = block.str.split("<row ").explode().slice(1)
        lines = _counted(rows.str.extract(_attribute("r", r"\d{1,9}")).cast(pl.Int64), last_line)
        is_hidden = rows.str.extract(_attribute("hidden", r"\w+")).is_in(TRUE).fill_null(False)
        cells = _cells(rows, lines)
        yield XmlCells(
            cells["line"].to_numpy(),
            cells["column"].to_numpy(),
            cells["markup"],
            lines[is_hidden.to_numpy()].tolist(),
            [_merge(*corners) for corners in _MERGED.findall(text)],
        )
        last_line = int(lines.max(initial=last_line))


def column_letters(position: int) -> str:
    higher, last = divmod(position, _LETTERS)
    return (column_letters(higher - 1) if higher else "") + chr(ord("A") + last)


def _column_position(letters: str) -> int:
    higher = _column_position(letters[:-1]) + 1 if len(letters) > 1 else 0
    return higher * _LETTERS + ord(letters[-1]) - ord("A")


def _whole_rows(file: IO[bytes]) -> Iterator[str]:
    """The text in blocks that end with a row, without comments and without the prefix that some writers give tags."""
    is_wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    file.seek(0)
    stream = io.TextIOWrapper(file, "utf-16" if is_wide else "utf-8", newline="")
    pieces = [stream.read(_BLOCK_CHARACTERS)]
    root = _ROOT.search(pieces[0])
    if root is None:
        raise ValueError("a sheet's XML holds no worksheet")
    prefix = root[1]
    while following := stream.read(_BLOCK_CHARACTERS):
        rows, end, rest = pieces[-1].rpartition(f"</{prefix}row>")
        if end:
            yield _plain("".join([*pieces[:-1], rows, end]), prefix)
            pieces = [rest]
        pieces.append(following)
    yield _plain("".join(pieces), prefix)


def _plain(text: str, prefix: str) -> str:
    if "!" in text:
        text = _NOT_MARKUP.sub(lambda match: escape(match[1] or ""), text)
    return text.replace(f"<{prefix}", "<").replace(f"</{prefix}", "</") if prefix else text


def _attribute(name: str, value: str) -> str:
    return rf"""^(?:[^>]*\s)?{name}\s*=\s*["']({value})"""


def _counted(stated: pl.Series, last_line: int) -> Indices:
    """A row without a number, or with one that goes back, follows the row before it."""
    steps = np.arange(1, len(stated) + 1)
    return np.maximum.accumulate(np.maximum(stated.fill_null(0).to_numpy() - steps, last_line)) + steps


def _cells(rows: pl.Series, lines: Indices) -> pl.DataFrame:
    cells = pl.DataFrame({"line": lines, "text": rows.str.split("<c ").list.slice(1)})
    cells = cells.explode("text").drop_nulls().with_row_index("index")
    text, index = pl.col("text"), pl.col("index").cast(pl.Int64)
    before, address, after = (pl.col("around").struct[position] for position in range(3))
    cells = cells.select(
        "line",
        index,
        around=text.str.splitn('"', 3),
        is_empty=~text.str.contains("</c>", literal=True),
        text=text,
    )
    if cells.select((before == "r=").all()).item():  # as nearly every writer has it
        letters, markup = address.str.strip_chars_end("0123456789"), after
    else:
        letters = text.str.extract(_attribute("r", "[A-Z]+"))
        markup = text.str.replace(r"""^([^>]*\s)?r\s*=\s*["']\w*["']""", "$1")
    cells = cells.select("line", "index", "is_empty", letters=letters, markup=markup.str.splitn("</c>", 2).struct[0])

    positions = {letters: _checked_position(letters) for letters in cells["letters"].drop_nulls().unique()}
    stated = pl.col("letters").replace_strict(positions, default=None, return_dtype=pl.Int64)
    # A cell without an address follows the one before it.
    starts_row = pl.col("line").is_first_distinct()
    shift = (stated.fill_null(pl.when(starts_row).then(0)) - index).forward_fill()
    return cells.with_columns(column=shift + index).filter(~pl.col("is_empty"))


def _checked_position(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError("a cell has no proper address")
    return _column_position(letters)


def _merge(left: str, top: str, right: str, bottom: str) -> Merge:
    return Merge(range(int(top), int(bottom) + 1), range(_column_position(left), _column_position(right) + 1))
