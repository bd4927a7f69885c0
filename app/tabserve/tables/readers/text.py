"""Delimited and whitespace-separated text."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import IO

import numpy as np
import polars as pl

from tabserve.common.errors import shorten
from tabserve.common.names import fold
from tabserve.fields.cells import GAPS
from tabserve.tables.options import MAX_LINE_CHARACTERS, ReadOptions, TableError
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.parsing.numbers import looks_numeric
from tabserve.tables.readers.batch import Batch, batch_rows
from tabserve.tables.readers.dialect import SEPARATOR_LINE, WHITESPACE, Dialect, find_dialect, words
from tabserve.tables.readers.records import Record, resized, width_fault
from tabserve.tables.readers.source import Source

# Python also has codecs such as punycode, whose time grows with the square of the text.
_FILE_ENCODING = re.compile(r"(ascii|utf-(8|16|32)|cp|iso8859|gb|big5|euc|shift_jis|koi8|mac|tis).*")
_BLANK_LINE = re.compile(r"^[^\S\n]*$", re.MULTILINE)
_CONTROL = re.compile(rb"[^\t\n\r -~]")
_EXAMINED_BYTES = 2**25
_HEAD_BYTES = 2**16
_HEAD_LINES = 60
_BLOCK_CHARACTERS = 2**21
_BLOCK_CHARACTERS_A_COLUMN = 2**16
_MOST_BLOCK_CHARACTERS = 7_000_000  # Polars hands larger blocks back to the system, and faults them in again

csv.field_size_limit(MAX_LINE_CHARACTERS)


class TextGrid:
    def __init__(self, source: Source, options: ReadOptions, expected: Collection[str]) -> None:
        self._source = source
        self._encoding = _known(options.encoding) if options.encoding else _detected(source)
        with self._text_from(options.header_row or 1) as text:
            filled = filter(str.strip, _lines(text, options.header_row or 1))
            self._dialect = find_dialect(list(islice(filled, _HEAD_LINES)), expected)
        self.sheets: list[str] = []
        self.habit = self._dialect.habit
        is_guess = not options.encoding and not self._encoding.lower().startswith("utf")
        self.notes = [f"Read as {self._encoding}; {options.spelled('encoding')} sets another."] if is_guess else []

    def head(self, first_line: int, rows: int) -> list[Record]:
        with self._text_from(first_line) as text:
            records = _records(_lines(text, first_line), first_line, self._dialect)
            return list(islice((record for record in records if record.has_content), rows))

    def batches(self, first_line: int, header: Sequence[str]) -> Iterator[Batch]:
        size = min(max(_BLOCK_CHARACTERS, _BLOCK_CHARACTERS_A_COLUMN * len(header)), _MOST_BLOCK_CHARACTERS)
        line = first_line
        with self._text_from(first_line) as text:
            while block := text.read(size):
                block += _rest_of_line(text, block, line)
                batch = _regular_batch(block, line, len(header), self._dialect)
                if batch is not None:
                    line += len(batch)
                    yield batch
                    continue
                remaining = self._block_records(block, line, text)
                while records := list(islice(remaining, batch_rows(len(header)))):
                    line = records[-1].next_line
                    yield _batch(records, header)

    def _block_records(self, block: str, line: int, rest: IO[str]) -> Iterator[Record]:
        """The last may go on beyond the block, where a quoted cell holds a line break."""
        lines = io.StringIO(block, newline="").readlines()
        end = line + len(lines)
        for record in _records(chain(lines, _lines(rest, end)), line, self._dialect):
            yield record
            if record.next_line >= end:
                return

    @contextmanager
    def _text_from(self, line: int) -> Iterator[IO[str]]:
        has_mark = codecs.lookup(self._encoding).name == "utf-8"
        with self._source.open() as file:
            text = io.TextIOWrapper(file, encoding="utf-8-sig" if has_mark else self._encoding, newline="")
            try:
                for _ in islice(_lines(text, 1), min(line - 1, 2**31)):
                    pass
                yield text
            except UnicodeError:
                raise TableError(f"'{self._source.name}' is not valid {self._encoding}.", "encoding") from None


def _known(encoding: str) -> str:
    with suppress(LookupError, ValueError):
        if _FILE_ENCODING.fullmatch(codecs.lookup(encoding).name):
            return encoding
    raise TableError(f"'{shorten(encoding)}' is not an encoding that tables are saved in, such as cp1252.", "encoding")


def _detected(source: Source) -> str:
    with source.open() as file:
        if _is_plain_ascii(file):
            return "utf-8"
    import chardet  # slow to start

    with source.open() as file:
        content = file.read(_EXAMINED_BYTES)
    # Among all eras, the € of an ordinary Windows file passes for a letter of DOS Hebrew.
    encoding = chardet.detect(content, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=_EXAMINED_BYTES)[
        "encoding"
    ]
    if encoding is None:
        raise TableError(f"'{source.name}' is not text, xlsx or Parquet. Save it as one of these.", "encoding")
    return "utf-8" if encoding == "ascii" else encoding


def _is_plain_ascii(file: IO[bytes]) -> bool:
    """UTF-16 and damaged files have zeros, ISO-2022 has escapes, and other binary files show in their first bytes."""
    head = file.read(_HEAD_BYTES)
    blocks = islice(iter(partial(file.read, _HEAD_BYTES), b""), _EXAMINED_BYTES // _HEAD_BYTES - 1)
    is_plain = (block.isascii() and b"\0" not in block and b"\x1b" not in block for block in blocks)
    return not _CONTROL.search(head) and all(is_plain)


def _lines(text: IO[str], number: int) -> Iterator[str]:
    """`number` is that of the next line."""
    while line := text.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise _too_long(number)
        yield line.lstrip("\ufeff") if number == 1 else line
        number += 1


def _rest_of_line(text: IO[str], block: str, first_line: int) -> str:
    rest = text.readline(MAX_LINE_CHARACTERS)
    if len(rest) == MAX_LINE_CHARACTERS:
        raise _too_long(first_line + block.count("\n"))
    return rest


def _too_long(line: int) -> TableError:
    return TableError(f"Line {line} is longer than the limit of {MAX_LINE_CHARACTERS:,} characters.")


def _records(lines: Iterable[str], first_line: int, dialect: Dialect) -> Iterator[Record]:
    """A wholly blank line has no cells."""
    if dialect.delimiter == WHITESPACE:
        yield from (Record(line, words(text), line + 1) for line, text in enumerate(lines, first_line))
        return
    reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=dialect.is_padded, strict=True)
    line = first_line
    try:
        for cells in reader:
            next_line = first_line + reader.line_num
            if next_line > line + 3 and _swallowed_rows(cells, dialect.delimiter):
                raise csv.Error(f"it makes one cell of the rows up to line {next_line - 1}")
            is_blank = len(cells) == 1 and cells[0].isspace()
            states_separator = line == 1 and SEPARATOR_LINE.fullmatch(dialect.delimiter.join(cells))
            yield Record(line, [] if is_blank or states_separator else cells, next_line)
            line = next_line
    except csv.Error as error:
        raise TableError(f"The row that starts on line {line} has a stray or unclosed quote ({error}).") from None


def _swallowed_rows(cells: list[str], delimiter: str) -> bool:
    """Two stray quotes make valid CSV, with one cell whose inner lines are shaped just like rows."""
    inner: list[str] = []
    for cell in cells:
        inner += filter(str.strip, cell.splitlines()[1:-1])
    rows = [line.split(delimiter) for line in inner]
    widths = set(map(len, rows))
    if len(rows) < 2 or len(cells) < 2 or widths != {len(cells)}:
        return False
    # The lines of an address have words where the record has its numbers.
    numeric = [column for column, cell in enumerate(cells) if looks_numeric(cell)]
    under_numbers = [row[column] for row in rows for column in numeric]
    return not under_numbers or any(looks_numeric(cell) or fold(cell) in GAPS for cell in under_numbers)


def _batch(records: list[Record], header: Sequence[str]) -> Batch:
    lines, rows, faults = [], [], {}
    for line, cells, _ in records:
        if not cells:
            continue
        if len(cells) != len(header):
            if any(map(str.strip, cells)) and (fault := width_fault(line, cells, header)):
                faults[line] = fault
            cells = resized(cells, len(header))
        lines.append(line)
        rows.append(cells)
    by_column = zip(*rows, strict=True) if rows else [()] * len(header)
    columns = [TypedCells.of(pl.Series(cells, dtype=pl.String)) for cells in by_column]
    return Batch(np.array(lines, dtype=np.int64), columns, faults)


def _regular_batch(block: str, first_line: int, width: int, dialect: Dialect) -> Batch | None:
    """A block with one full record on each line, which Polars reads many times faster; None for any other."""
    delimiter = dialect.delimiter
    body = block.replace("\r\n", "\n") if "\r" in block else block  # looking is far quicker than replacing
    body = body.removesuffix("\n")
    if (
        delimiter == WHITESPACE
        or dialect.is_padded
        or not delimiter.isascii()
        or not _is_simple(body, width, delimiter)
    ):
        return None
    content = body.encode()
    columns = _columns(content, width, delimiter)
    if columns is None:
        return None
    lines = first_line + np.arange(len(columns[0]))
    is_plain = delimiter == "," and not _has_needless_quotes(body)
    return Batch(lines, list(map(TypedCells.of, columns)), csv=content if is_plain else None)


def _has_needless_quotes(body: str) -> bool:
    return '"' in body and bool(pl.Series([f"\n{body}\n"]).str.contains(r'[,\n]"[^",\n]*"[,\n]').item())


def _columns(body: bytes, width: int, delimiter: str) -> list[pl.Series] | None:
    """None unless every line has that many cells. Polars refuses a long line, but pads a short one."""
    is_quoted = b'"' in body
    content = body + b"\n"
    if is_quoted:  # delimiters cannot be counted, so a last cell is added to each line, to show whether it was padded
        content = content.replace(b"\n", f"{delimiter}.\n".encode())
    schema = dict.fromkeys(map(str, range(width + is_quoted)), pl.String)
    codes = np.frombuffer(content, np.uint8)
    if np.count_nonzero(codes == ord(delimiter)) < (len(schema) - 1) * np.count_nonzero(codes == ord("\n")):
        return None
    try:
        quote = '"' if is_quoted else None
        frame = pl.read_csv(content, has_header=False, separator=delimiter, quote_char=quote, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    columns = frame.get_columns()
    return None if is_quoted and columns[-1].has_nulls() else columns[:width]


def _is_simple(body: str, width: int, delimiter: str) -> bool:
    """Whether quotes only enclose whole cells within a line, and nothing else could be read in two ways."""
    if "\r" in body or body.startswith("\ufeff"):
        return False
    if width == 1 and _BLANK_LINE.search(body):
        return False
    if '"' not in body:
        return True
    ends = rf"\n\x{ord(delimiter):02x}"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"{ends}]*)'
    only_cells = rf"\A{cell}(?:[{ends}]{cell})*\z"
    return bool(pl.Series([body]).str.contains(only_cells).item())
