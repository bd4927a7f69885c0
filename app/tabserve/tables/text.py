"""Delimited and whitespace-separated text."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

import chardet
import clevercsv

from tabserve.common.errors import shorten
from tabserve.tables.numbers import looks_numeric
from tabserve.tables.options import MAX_LINE_CHARACTERS, ReadOptions, TableError
from tabserve.tables.records import Record, Records
from tabserve.tables.source import Source

_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("cp932", "cp949", "gb18030", "big5hkscs"),
)
_FILE_ENCODING = re.compile(r"(ascii|utf-(8|16|32)|cp|iso8859|gb|big5|euc|shift_jis|koi8|mac|tis).*")
_SAMPLE_BYTES = 50_000
_SAMPLE_LINES = 60
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_WORD = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
WHITESPACE = " "

csv.field_size_limit(MAX_LINE_CHARACTERS)


def text_records(source: Source, options: ReadOptions) -> Records:
    sample = _sample(source)
    encoding = _known(options.encoding) if options.encoding else _encoding(sample)
    if encoding is None:
        raise TableError(
            f"'{source.name}' is not text, xlsx or Parquet. Save it as one of these; if it is text, name its "
            "encoding with --encoding (over HTTP ?encoding=)."
        )
    lines = partial(_lines, source, encoding)
    head = list(islice((line for line in lines() if line.strip()), _SAMPLE_LINES))
    delimiter = _delimiter(head)
    notes = [] if re.match("utf|ascii", encoding, re.IGNORECASE) else [f"Read as {encoding}; --encoding sets another."]
    if delimiter == WHITESPACE:
        return Records(lambda: ((n, _words(line)) for n, line in enumerate(lines(), 1)), delimiter, notes=notes)
    padded = any(f'{delimiter} "' in line and f'{delimiter}"' not in line for line in head)
    return Records(lambda: _delimited(lines(), delimiter, padded), delimiter, notes=notes)


def _known(encoding: str) -> str:
    with suppress(LookupError, ValueError):
        if _FILE_ENCODING.fullmatch(codecs.lookup(encoding).name):
            return encoding
    raise TableError(f"'{shorten(encoding)}' is not an encoding that tables are saved in. Try utf-8 or cp1252.")


def _encoding(sample: bytes) -> str | None:
    guesses = chardet.detect_all(sample, include_encodings=_ENCODINGS, ignore_threshold=True)
    # A lone £ among numbers fits every code page equally, so the commonest one is given a head start.
    return max(guesses, key=lambda g: g["confidence"] * (2 if g["encoding"] == "Windows-1252" else 1))["encoding"]


def _sample(source: Source) -> bytes:
    """The start of the file, and those later lines that say something about its encoding."""
    sample, size = bytearray(), 0
    with source.open() as file:
        while block := file.read(_SAMPLE_BYTES) + file.readline(_SAMPLE_BYTES):
            source.check_size(size := size + len(block))
            if size == len(block):
                sample += block
            elif len(sample) < 3 * _SAMPLE_BYTES and not block.isascii():
                sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
    return bytes(sample)


def _lines(source: Source, encoding: str) -> Iterator[str]:
    number = 0
    with source.open() as file:
        try:
            text = io.TextIOWrapper(file, encoding=encoding, newline="")
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE_CHARACTERS), ""), 1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise TableError(f"Line {number} is longer than the limit of {MAX_LINE_CHARACTERS:,} characters.")
                yield line if number > 1 else line.lstrip("\ufeff")
        except UnicodeError:
            raise TableError(
                f"'{source.name}' is not valid {encoding} text after line {number}. Save it as UTF-8, or name its "
                "encoding with --encoding (over HTTP ?encoding=)."
            ) from None


def _delimiter(head: list[str]) -> str:
    if head and (stated := _SEPARATOR_LINE.fullmatch(head[0])):
        return stated[1]
    sample = "".join(line[:2000].rstrip("\r\n") + "\n" for line in head).replace("\0", "")
    try:
        dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample else None
    except clevercsv.Error:
        dialect = None
    delimiter = dialect.delimiter if dialect else ""
    if not delimiter or delimiter == "\t":
        return WHITESPACE if _is_aligned_by_spaces(head) else delimiter or ","
    # In "1,5 2,5" the commas are decimal marks, and the header shows it by having none.
    return WHITESPACE if delimiter not in head[0] and _is_aligned_by_spaces(head) else delimiter


def _is_aligned_by_spaces(head: list[str]) -> bool:
    """Whether runs of spaces, with or without some tabs, part every line into the same columns."""
    rows = [_words(line) for line in head]
    width, agreeing = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    tabs = Counter(line.rstrip().count("\t") for line in head).most_common(1)[0][0] if rows else 0
    if width <= tabs + 1 or agreeing < 0.8 * len(rows) or (tabs and len(rows[0]) == tabs + 1):
        return False
    return any(looks_numeric(word) for row in rows[-5:] for word in row) and not any(
        word.endswith((",", ";")) for word in rows[-1]
    )


def _words(line: str) -> list[str]:
    return [bare or quoted.replace('""', '"') for quoted, bare in _WORD.findall(line)]


def _delimited(lines: Iterator[str], delimiter: str, padded: bool) -> Generator[Record, None, None]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=padded, strict=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line + 2 and _swallowed_rows(cells, delimiter):
                raise csv.Error(f"it makes one cell of the rows up to line {reader.line_num}")
            if line > 1 or not _SEPARATOR_LINE.fullmatch(delimiter.join(cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise TableError(f"The row that starts on line {line} has a stray or unclosed quote ({error}).") from None


def _swallowed_rows(cells: list[str], delimiter: str) -> bool:
    """Two stray quotes make valid CSV, with one cell whose inner lines are shaped just like rows."""
    inner = [line for cell in cells for line in cell.splitlines()[1:-1] if line.strip()]
    return len(inner) > 1 and all(0 < line.count(delimiter) == len(cells) - 1 for line in inner)
