"""Checking whole rows and columns against a model's fields."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats, Indices
from tabserve.common.errors import MAX_PROBLEMS, InvalidInput, Problem, listing, shorten
from tabserve.common.names import did_you_mean
from tabserve.fields.cells import CellReader, Refused
from tabserve.fields.field import Field
from tabserve.fields.rows import Notice, Rows

Cells = Sequence[object] | np.ndarray[Any, Any]
_Outcome = tuple[float, Notice | None, Problem | None]
_PLAIN = frozenset({int, float})


@dataclass(frozen=True)
class Distinct:
    """A column as its distinct cells, so that each is read once."""

    cells: Sequence[object]
    codes: Indices
    """For each row, the position of its cell."""
    numbers: Floats | None = None
    """For each row, a number that stands in place of that cell, or NaN. A few gaps then cost no sorting of the rest."""

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> object:
        if self.numbers is not None and not np.isnan(self.numbers[row]):
            return float(self.numbers[row])
        return self.cells[int(self.codes[row])]


class Validator:
    """Protected and ignored fields are known by name but never read, so they cannot change an outcome."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.inputs = [field for field in fields if field.role == "input"]
        self._exposures = [field for field in fields if field.role == "exposure"]
        self._readers = [CellReader(field) for field in (*self.inputs, *self._exposures)]
        self._text_positions = [position for position, field in enumerate(self.inputs) if field.type == "text"]
        self._clear_low = np.array([[reader.clear_low] for reader in self._readers])
        self._clear_high = np.array([[reader.clear_high] for reader in self._readers])
        self._needs_look = np.array([reader.whole or bool(reader.marks.numbers) for reader in self._readers])
        self._shortcuts = [_shortcut(reader) for reader in self._readers]
        self._own_names = frozenset(field.name for field in fields)
        self._names = {field.column: field.name for field in fields}
        self._names |= {name: name for name in self._own_names}
        self._offered = [field.name for field in fields if field.is_offered]

    def row(self, row: object) -> Rows:
        """Raises `InvalidInput` naming every bad field."""
        if not isinstance(row, dict | Mapping):
            names = listing([field.name for field in self.inputs])
            raise InvalidInput([Problem("object_type", (), f"A row must be an object with the fields {names}.", row)])
        problems: list[Problem] = []
        if not self._own_names.issuperset(row):
            keys, problems = self.resolve(row)
            row = {name: row[key] for name, key in keys.items()}
        values: list[Any] = []
        notices = []
        for name, low, high, reader in self._shortcuts:
            cell: Any = row.get(name)
            is_clear = type(cell) in _PLAIN and low <= cell <= high
            if is_clear and not (reader.whole and cell % 1):
                values.append(cell)
                continue
            try:
                value, notice = reader.read(cell)
            except Refused as refusal:
                problems.append(refusal.problem)
                continue
            values.append(value)
            if notice:
                notices.append(notice)
        if problems:
            raise InvalidInput(problems)
        checked = self._as_rows(np.array([values], dtype=np.float64))
        if notices:
            checked.warnings[0] = notices
        if self._text_positions:
            checked.texts = {position: [self._words(row, position, values)] for position in self._text_positions}
        return checked

    def rows(self, rows: Sequence[Any]) -> Rows:
        """Problems are returned, not raised. Past `MAX_PROBLEMS` of them, later rows may go unread."""
        if (columns := self._as_columns(rows)) is not None:
            return self.columns(columns, len(rows), most_problems=MAX_PROBLEMS)
        checked = self._as_rows(np.empty((len(rows), len(self._readers))))
        checked.texts = texts = {position: [""] * len(rows) for position in self._text_positions}
        found = 0
        for index, row in enumerate(rows):
            try:
                one = self.row(row)
            except InvalidInput as error:
                checked.problems[index] = error.problems
                found += len(error.problems)
                if found > MAX_PROBLEMS:
                    break
                continue
            checked.values[index] = one.values[0]
            if checked.exposure is not None and one.exposure is not None:
                checked.exposure[index] = one.exposure[0]
            for position, own in texts.items():
                own[index] = one.texts[position][0]
                checked.values[index, position] += index
            if one.warnings:
                checked.warnings[index] = one.warnings[0]
        return checked

    def columns(self, columns: Mapping[str, Cells | Distinct], rows: int, most_problems: int | None = None) -> Rows:
        """Columns are keyed by field name; an absent one is a gap in every row."""
        values = np.full((len(self._readers), rows), np.nan)
        for reader, out in zip(self._readers, values, strict=True):
            if reader.field.name in columns:
                out[:] = _plain_numbers(columns[reader.field.name])
        clear = (values >= self._clear_low) & (values <= self._clear_high)

        checked = self._as_rows(values.T)
        absent = Distinct([None], np.zeros(rows, dtype=np.intp))
        for position in np.flatnonzero(self._needs_look | ~clear.all(axis=1)).tolist():
            reader, out = self._readers[position], values[position]
            unclear = ~clear[position]
            if reader.whole:
                unclear |= out != np.floor(out)
            if reader.marks.numbers:
                unclear |= np.isin(out, list(reader.marks.numbers))
            if unclear.any():
                cells = columns.get(reader.field.name, absent)
                _read_cells(reader, cells, np.flatnonzero(unclear), out, checked, most_problems)
        checked.texts = {
            position: _numbered_texts(
                self._readers[position], columns.get(self.inputs[position].name, absent), values[position]
            )
            for position in self._text_positions
        }
        return checked

    def knows(self, key: str) -> bool:
        return key in self._names

    def resolve(self, keys: Iterable[Any]) -> tuple[dict[str, Any], list[Problem]]:
        """Which key of a request holds each field, and what is wrong with the other keys."""
        found: dict[str, Any] = {}
        problems: list[Problem] = []
        for key in keys:
            name = self._names.get(key)
            if name is None:
                hint = did_you_mean(str(key), self._offered) or f" The fields are {listing(self._offered)}."
                shown = shorten(str(key))
                problems.append(Problem("unknown_field", (shown,), f"'{shown}' is not a field of this model.{hint}"))
            elif name in found:
                message = f"'{name}' is given twice, as '{found[name]}' and as '{key}'. Give it once."
                problems.append(Problem("duplicate_field", (name,), message))
            else:
                found[name] = key
            if len(problems) > MAX_PROBLEMS:
                break
        return found, problems

    def _words(self, row: Mapping[str, object], position: int, values: Sequence[float]) -> str:
        reader = self._readers[position]
        return reader.words(row[reader.field.name]) if values[position] == 0 else ""

    def _as_rows(self, values: Floats) -> Rows:
        """Views of `values`, `[rows, fields that are read]`."""
        inputs = len(self.inputs)
        exposure = values[:, inputs] if self._exposures else None
        return Rows(values[:, :inputs], exposure=exposure)

    def _as_columns(self, rows: Sequence[Any]) -> dict[str, Cells] | None:
        """The usual batch, whose rows all have the same known keys, turned into columns at C speed."""
        if set(map(type, rows)) != {dict}:
            return None
        if len(set(map(len, rows))) != 1:
            return None
        keys, problems = self.resolve(rows[0])
        if problems:
            return None
        try:
            return {name: list(map(itemgetter(key), rows)) for name, key in keys.items()}
        except KeyError:
            return None


def _shortcut(reader: CellReader) -> tuple[str, float, float, CellReader]:
    """The field's name, the bounds within which a single row's number needs no closer look, and its reader."""
    low, high = reader.clear_low, reader.clear_high
    if any(low <= mark <= high for mark in reader.marks.numbers):
        low, high = np.inf, -np.inf
    return reader.field.name, low, high, reader


def _read_cells(
    reader: CellReader, cells: Cells | Distinct, rows: Indices, out: Floats, checked: Rows, most_problems: int | None
) -> None:
    """Read the cells in `rows`, each distinct one once, into `out` and the notes of `checked`."""
    distinct = _distinct(cells, rows)
    outcomes: list[_Outcome] = []
    refusals = 0
    for cell in distinct.cells:
        outcomes.append(_outcome(reader, cell))
        refusals += outcomes[-1][2] is not None
        if most_problems is not None and refusals > most_problems:
            break
    outcomes += [(np.nan, None, None)] * (len(distinct.cells) - len(outcomes))
    values, notices, problems = zip(*outcomes, strict=True)

    out[rows] = np.array(values)[distinct.codes]
    for row, notice in _by_row(notices, distinct.codes, rows):
        checked.warnings.setdefault(row, []).append(notice)
    most = None if most_problems is None else most_problems + 1
    for row, problem in islice(_by_row(problems, distinct.codes, rows), most):
        checked.problems.setdefault(row, []).append(problem)


def _numbered_texts(reader: CellReader, cells: Cells | Distinct, out: Floats) -> list[str]:
    """The distinct texts of a column that has been read. Each row's position among them goes into `out`."""
    given = np.flatnonzero(~np.isnan(out))
    distinct = _distinct(cells, given)
    out[given] = distinct.codes
    return list(map(reader.words, distinct.cells))


def _by_row(remarks: Sequence[Any], codes: Indices, rows: Indices) -> Iterable[tuple[int, Any]]:
    """Each row whose cell has a remark, with that remark."""
    if not any(remarks):
        return ()
    has_remark = np.array([remark is not None for remark in remarks])[codes]
    chosen = map(remarks.__getitem__, codes[has_remark].tolist())
    return zip(rows[has_remark].tolist(), chosen, strict=True)


def _distinct(cells: Cells | Distinct, rows: Indices) -> Distinct:
    """Only the cells in `rows`."""
    if isinstance(cells, Distinct):
        return _narrowed(cells, rows)
    found: list[object] = []
    known: dict[object, int] = {}
    positions = []
    for row in rows.tolist():
        cell = cells[row]
        key = id(cell) if type(cell).__hash__ is None else (type(cell), cell)
        position = known.get(key)
        if position is None:
            position = known[key] = len(found)
            found.append(cell)
        positions.append(position)
    return Distinct(found, np.array(positions))


def _narrowed(column: Distinct, rows: Indices) -> Distinct:
    cells, codes = column.cells, column.codes[rows]
    if column.numbers is not None:
        numbers = column.numbers[rows]
        is_number = ~np.isnan(numbers)
        found, own_codes = np.unique(numbers[is_number], return_inverse=True)
        codes[is_number] = len(cells) + own_codes
        cells = [*cells, *found.tolist()]
    is_used = np.bincount(codes, minlength=len(cells)) > 0
    return Distinct([cells[code] for code in np.flatnonzero(is_used).tolist()], (is_used.cumsum() - 1)[codes])


def _outcome(reader: CellReader, cell: object) -> _Outcome:
    if isinstance(cell, np.float32 | np.float16):
        cell = float(str(cell))  # 0.1 sent in single precision means 0.1, which matters at a limit
    elif isinstance(cell, np.generic):
        cell = cell.item()
    try:
        value, notice = reader.read(cell)
    except Refused as refusal:
        return np.nan, None, refusal.problem
    return value, notice, None


def _plain_numbers(cells: Cells | Distinct) -> Floats:
    """The cells that are numbers, with NaN for every other: `[rows]`."""
    if isinstance(cells, Distinct):
        return _plain_numbers(cells.cells)[cells.codes] if cells.numbers is None else cells.numbers
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "fiu":
        return cells
    try:
        if _PLAIN.issuperset(map(type, cells)):
            return np.frombuffer(struct.pack(f"{len(cells)}d", *cells))  # faster than NumPy's own conversions
        numbers = [cell if type(cell) in _PLAIN else np.nan for cell in cells]
        return np.array(numbers, dtype=np.float64)
    except (OverflowError, struct.error):
        return np.full(len(cells), np.nan)
