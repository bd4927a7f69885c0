"""Reading a table's columns as the fields that a model expects. An odd cell costs only its own row."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import numpy as np

from tabserve.common.arrays import Indices
from tabserve.common.errors import Problem
from tabserve.fields.field import Field
from tabserve.fields.headers import match_header
from tabserve.fields.rows import Rows
from tabserve.fields.validation import Cells, Distinct, Validator
from tabserve.tables.options import KeywordOptions, ReadOptions
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.parsing.field_cells import as_categories, as_dates, as_flags, as_numbers, in_training_range
from tabserve.tables.parsing.formats import Formats, MarkVerdict, OrderVerdict
from tabserve.tables.parsing.numbers import FIRM_POINT
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.table import SECOND_HEADER_FAULT, Table

MakeValidator = Callable[[Sequence[Field]], Validator]
"""`Predictor.validator`."""
_Verdicts = dict[str, MarkVerdict | OrderVerdict]
"""By the name of each field of numbers or dates."""

_MOST_UNSETTLED = 0.5  # with more of a column's cells in doubt, one message serves better than one a row


class CheckedTable:
    """`source` is a `Source`, a data frame, or a `Table` that is open already.

    Construction surveys it, so a table that must be refused is refused before any row is answered. A caller that can
    take its answers back may put that off with `may_defer_survey`.
    """

    def __init__(
        self,
        fields: Sequence[Field],
        source: object,
        options: ReadOptions | None = None,
        *,
        columns: Sequence[str] = (),
        expected: Collection[str] = (),
        check_size: Callable[[int, int], None] = lambda rows, columns: None,
        validator: MakeValidator = Validator,
        may_defer_survey: bool = False,
    ) -> None:
        names = [name for field in fields for name in (field.column, field.name)]
        if not isinstance(source, Table):
            source = Table(source, options, expected=[*names, *expected], columns=columns)
        self.table = source
        self.positions = match_header(fields, self.table.names, " ".join(self.table.notes))
        """The column of each field that the table has."""
        self._fields = fields
        formats = Formats(self.table.names, self.table.habit, self.table.options)
        self._reader = _FieldReader(fields, self.positions, formats, validator)
        self.rows = 0
        """Those surveyed so far."""
        self._check_size = check_size
        self._verdicts: _Verdicts = {}
        self.unsurveyed = self._survey()
        """The remaining batches. Each has voted on the formats by the time it is given."""
        if not (may_defer_survey and self.table.rough_rows):
            self.finish_survey()

    def finish_survey(self) -> bool:
        """Returns whether that changes how cells are read."""
        deque(self.unsurveyed, maxlen=0)
        return self.settle()

    def settle(self) -> bool:
        """From now on, cells are read as the votes so far say. Returns whether that is a change.

        Raises `TableError` if they leave a column in doubt.
        """
        before, self._verdicts = self._verdicts, self._reader.verdicts(_MOST_UNSETTLED)
        return before != self._verdicts

    def _survey(self) -> Iterator[Batch]:
        for batch in self.table.batches():
            self.rows += len(batch)
            self._check_size(self.rows, len(self.table.names))
            self._reader.count(batch)
            yield batch

    def check(self, batch: Batch) -> Rows:
        return self._reader.check(batch, self._verdicts)

    def texts(self, batch: Batch) -> dict[str, list[str | None]]:
        """By field name, the cells that checking does not keep: categories, and fields that are not read."""
        texts = {}
        for field in self._fields:
            if field.name in self.positions and (field.type in ("category", "text") or not field.is_read):
                cells = batch.columns[self.positions[field.name]]
                texts[field.name] = [text or None for text in cells.text.to_list()]
        return texts

    def all_rows(self) -> Rows:
        batches = list(self.table.batches())
        return self.check(Batch.joined(batches)) if batches else self._reader.validator.columns({}, 0)

    def lines(self) -> Indices:
        return np.concatenate([np.arange(0), *(batch.lines for batch in self.table.batches())])


def check_frame(
    fields: Sequence[Field],
    frame: object,
    options: ReadOptions | None = None,
    formats: Formats | None = None,
    validator: MakeValidator = Validator,
) -> Rows:
    """Only the columns that the fields read are touched, and a cell in doubt is an error of its row.

    For a frame that is one piece of a table, `formats` has the `frame_formats` of all the pieces.
    """
    positions, batch = _frame_batch(fields, frame)
    reader = _FieldReader(fields, positions, formats or Formats([], FIRM_POINT, options or KeywordOptions()), validator)
    if formats is None:
        reader.count(batch)
    return reader.check(batch, reader.verdicts())


def frame_formats(fields: Sequence[Field], frame: object, options: ReadOptions) -> Formats:
    """What the frame's cells say of their decimal mark and date order."""
    positions, batch = _frame_batch(fields, frame)
    formats = Formats([], FIRM_POINT, options)
    _FieldReader(fields, positions, formats).count(batch)
    return formats


def _frame_batch(fields: Sequence[Field], frame: object) -> tuple[dict[str, int], Batch]:
    """The columns that the fields read, and the position of each among them."""
    from tabserve.tables.readers.frame_cells import frame_cells, frame_header  # slow to import

    found = match_header(fields, frame_header(frame))
    read = [field for field in fields if field.is_read and field.name in found]
    columns = frame_cells(frame, [found[field.name] for field in read])
    positions = {field.name: position for position, field in enumerate(read)}
    return positions, Batch(np.arange(len(columns[0])), columns)


class _FieldReader:
    def __init__(
        self, fields: Sequence[Field], positions: dict[str, int], formats: Formats, validator: MakeValidator = Validator
    ) -> None:
        self.validator = validator(fields)
        self._formats = formats
        self._read = [(field, positions[field.name]) for field in fields if field.is_read and field.name in positions]

    def count(self, batch: Batch) -> None:
        """Only the columns that the model reads have a say in the formats."""
        for field, position in self._read:
            cells = batch.columns[position].read_as(field.type)
            if field.type == "date":
                self._formats.count_orders(position, cells, batch.lines)
            elif field.type in ("number", "integer"):
                self._formats.count_marks(position, cells, batch.lines, partial(in_training_range, field))

    def verdicts(self, tolerated: float = 1) -> _Verdicts:
        """Raises `TableError` if more than the `tolerated` share of a column's cells are in doubt."""
        verdicts: _Verdicts = {}
        for field, position in self._read:
            if field.type == "date":
                verdicts[field.name] = self._formats.require_order(position, tolerated)
            elif field.type in ("number", "integer"):
                verdicts[field.name] = self._formats.require_mark(position, tolerated)
        return verdicts

    def check(self, batch: Batch, verdicts: _Verdicts) -> Rows:
        columns = {
            field.name: self._as_sent(field, batch.columns[position].read_as(field.type), verdicts)
            for field, position in self._read
        }
        checked = self.validator.columns(columns, len(batch))
        for row, fault in batch.faults_by_row().items():
            # That guess rests on columns which the model may not read, so it only rewords a refusal.
            if fault != SECOND_HEADER_FAULT or row in checked.problems:
                checked.problems[row] = [Problem("bad_row", (), fault)]
        return checked

    def _as_sent(self, field: Field, cells: TypedCells, verdicts: _Verdicts) -> Cells | Distinct:
        if field.type in ("category", "text"):
            return as_categories(field, cells)
        if field.type == "flag":
            return as_flags(cells)
        verdict = verdicts[field.name]
        if isinstance(verdict, OrderVerdict):
            return as_dates(field, cells, verdict, self._formats.options)
        return as_numbers(field, cells, verdict, self._formats.options)
