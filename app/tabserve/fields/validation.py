"""Checking whole rows and columns against a model's fields."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from tabserve.common.arrays import Floats
from tabserve.common.errors import MAX_PROBLEMS, InvalidInput, Problem, listing, shorten
from tabserve.common.names import HeaderIndex, did_you_mean, nearest
from tabserve.fields.cells import CellReader, Refused
from tabserve.fields.field import Field
from tabserve.fields.rows import Notice, Rows

Cells = Sequence[object] | np.ndarray[Any, Any]
_PLAIN = frozenset({int, float})


class Validator:
    def __init__(self, fields: Sequence[Field]) -> None:
        self.inputs = [f for f in fields if f.role == "input"]
        self.protected = [f for f in fields if f.role == "protected"]
        self._exposures = [f for f in fields if f.role == "exposure"]
        self._read = [*self.inputs, *self._exposures, *self.protected]
        self._readers = {f.name: CellReader(f) for f in self._read}
        self._ordered = list(self._readers.values())
        self._clear_low = np.array([[reader.clear_low] for reader in self._ordered])
        self._clear_high = np.array([[reader.clear_high] for reader in self._ordered])
        self._whole = np.array([reader.whole for reader in self._ordered])
        self._names = {f.column: f.name for f in fields} | {f.name: f.name for f in fields}
        self._own_names = frozenset(f.name for f in fields)

    def row(self, row: object) -> Rows:
        """Raises `InvalidInput` naming every bad field."""
        if not isinstance(row, dict | Mapping):
            message = f"A row must be an object with the fields {listing([f.name for f in self.inputs])}."
            raise InvalidInput([Problem("object_type", (), message, row)])
        problems: list[Problem] = []
        if not self._own_names.issuperset(row):
            keys, problems = self.resolve(row)
            row = {name: row[key] for name, key in keys.items()}
        values: list[Any] = []
        notices = []
        for name, reader in self._readers.items():
            cell: Any = row.get(name)
            if (
                type(cell) in _PLAIN
                and reader.clear_low <= cell <= reader.clear_high
                and not (reader.whole and cell % 1)
            ):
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
        return checked

    def rows(self, rows: Sequence[Any]) -> Rows:
        """Problems are returned, not raised. Past `MAX_PROBLEMS` of them, later rows may go unread."""
        if (columns := self._as_columns(rows)) is not None:
            return self.columns(columns, len(rows), most_problems=MAX_PROBLEMS)
        checked = self._as_rows(np.empty((len(rows), len(self._read))))
        found = 0
        for index, row in enumerate(rows):
            try:
                one = self.row(row)
            except InvalidInput as error:
                checked.problems[index] = error.problems
                if (found := found + len(error.problems)) > MAX_PROBLEMS:
                    break
            else:
                checked.values[index] = one.values[0]
                if checked.exposure is not None and one.exposure is not None:
                    checked.exposure[index] = one.exposure[0]
                if one.warnings:
                    checked.warnings[index] = one.warnings[0]
        return checked

    def columns(self, columns: Mapping[str, Cells], rows: int, most_problems: float = np.inf) -> Rows:
        """Columns are keyed by field name; an absent one is a gap in every row."""
        values = np.empty((len(self._readers), rows))
        checked = self._as_rows(values.T)
        for name, out in zip(self._readers, values, strict=True):
            out[:] = _plain_numbers(columns[name]) if name in columns else np.nan
        clear = (values >= self._clear_low) & (values <= self._clear_high)
        for position in np.flatnonzero(self._whole | ~clear.all(axis=1)).tolist():
            reader, out = self._ordered[position], values[position]
            if reader.field.name in columns or reader.field.role != "protected":
                unclear = ~clear[position] | (reader.whole and out != np.floor(out))
                cells = columns[reader.field.name] if reader.field.name in columns else [None] * rows
                _read_cells(reader, cells, np.flatnonzero(unclear).tolist(), out, checked, most_problems)
        return checked

    def _as_rows(self, values: Floats) -> Rows:
        """Views of `values`, which has a column for each field that is read."""
        inputs = len(self.inputs)
        return Rows(values[:, :inputs], exposure=values[:, inputs] if self._exposures else None)

    def knows(self, key: str) -> bool:
        return key in self._names

    def resolve(self, keys: Iterable[Any]) -> tuple[dict[str, Any], list[Problem]]:
        """Which key of a request holds each field, and what is wrong with the other keys."""
        found: dict[str, Any] = {}
        problems: list[Problem] = []
        for key in keys:
            name = self._names.get(key)
            if name is None:
                known = list(self._readers)
                hint = did_you_mean(str(key), known) or f" The fields are {listing(known)}."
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

    def match_header(self, header: Sequence[str]) -> dict[str, int]:
        """The position of each field in a table. Every input must be there, lest a misspelt header be imputed."""
        index = HeaderIndex(header)
        matches = {f.name: index.find(f.column, f.name) for f in self._read}
        positions = {name: found[0] for name, found in matches.items() if found}
        spare = [name for position, name in enumerate(header) if position not in positions.values()]
        problems = []
        for wanted in self._read:
            found = matches[wanted.name]
            rivals = [name for name, position in positions.items() if found and position == found[0]]
            if len(found) > 1 or len(rivals) > 1:
                message = f"The header has duplicate or look-alike names: give it one column '{wanted.column}'."
                problems.append(Problem("ambiguous_column", (wanted.name,), message))
            elif not found and wanted.role == "input":
                close = nearest(wanted.column, spare)
                hint = f"The nearest header is '{close}'." if close else f"Its columns are {listing(header)}."
                message = f"The table has no column '{wanted.column}'. {hint}"
                problems.append(Problem("missing_column", (wanted.name,), message))
        if problems:
            raise InvalidInput(problems)
        return positions

    def _as_columns(self, rows: Sequence[Any]) -> dict[str, Cells] | None:
        """The usual batch, whose rows all have the same known keys, turned into columns at C speed."""
        if set(map(type, rows)) != {dict} or len(set(map(len, rows))) != 1:
            return None
        keys, problems = self.resolve(rows[0])
        try:
            return None if problems else {name: list(map(itemgetter(key), rows)) for name, key in keys.items()}
        except KeyError:
            return None


def _read_cells(
    reader: CellReader, cells: Cells, rows: list[int], out: Floats, checked: Rows, most_problems: float
) -> None:
    """Read the cells that are not plainly fine numbers, each distinct one once."""
    outcomes: dict[object, tuple[float, Notice | None] | Problem] = {}
    refused = 0
    for row in rows:
        cell = cells[row]
        key = id(cell) if type(cell).__hash__ is None else (type(cell), cell)
        if (outcome := outcomes.get(key)) is None:
            outcome = outcomes[key] = _outcome(reader, cell)
        if isinstance(outcome, Problem):
            checked.problems.setdefault(row, []).append(outcome)
            if (refused := refused + 1) > most_problems:
                return
        else:
            out[row], notice = outcome
            if notice:
                checked.warnings.setdefault(row, []).append(notice)


def _outcome(reader: CellReader, cell: object) -> tuple[float, Notice | None] | Problem:
    if isinstance(cell, np.float32 | np.float16):
        cell = float(str(cell))  # 0.1 sent in single precision means 0.1, which matters at a limit
    try:
        return reader.read(cell.item() if isinstance(cell, np.generic) else cell)
    except Refused as refusal:
        return refusal.problem


def _plain_numbers(cells: Cells) -> Any:
    """The cells that are numbers, with NaN for every other."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "fiu":
        return cells
    try:
        if _PLAIN.issuperset(map(type, cells)):
            return np.frombuffer(struct.pack(f"{len(cells)}d", *cells))  # faster than NumPy's own conversions
        return np.array([cell if type(cell) in _PLAIN else np.nan for cell in cells], dtype=np.float64)
    except (OverflowError, struct.error):
        return np.nan
