"""Scoring a file: every row comes back in order with its own cells, a batch at a time."""

from __future__ import annotations

import math
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import IO, TypeVar

import polars as pl

from tabserve.fields.field import Field
from tabserve.fields.headers import exposure_notes
from tabserve.fields.rows import Rows
from tabserve.fields.validation import Cells
from tabserve.model.predictions import Predictions
from tabserve.policy.decisions import Decisions
from tabserve.policy.policy import Policy
from tabserve.store.stored import StoredPredictor
from tabserve.tables.options import ReadOptions, TableError
from tabserve.tables.parsing.cells import TypedCells
from tabserve.tables.readers.batch import Batch
from tabserve.tables.readers.source import Source
from tabserve.tables.scoring.checking import CheckedTable
from tabserve.tables.scoring.names import added_names
from tabserve.tables.scoring.writing import csv_header, csv_rows, extended_lines

Score = Callable[[Rows, Mapping[str, Cells]], Predictions]
"""Takes a batch's checked rows, and the cells of `CheckedTable.texts`."""
Progress = Callable[[float], None]
"""Takes the share that is done."""
_Encoded = TypeVar("_Encoded")
_Result = TypeVar("_Result")

_PIECE_ROWS = 5000  # enough to pay for reading each column, and few enough to share among threads
_EXPLAINED_CELLS = 400_000
_POLICY_CELLS = 2_000_000
_WORDED_CELLS = 300_000
_DTYPES = {float: pl.Float64(), str: pl.String()}


@dataclass
class RowCounts:
    rows: int = 0
    failed: int = 0
    first_error: str | None = None
    unscorable: int = 0
    """The rows that a policy answered, but could not decide."""
    causes: Counter[str] = field(default_factory=Counter)
    """How many of those each field is to blame for."""
    examples: dict[str, str] = field(default_factory=dict)
    """By field, the first cause in words."""

    def add(self, other: RowCounts) -> None:
        self.rows += other.rows
        self.failed += other.failed
        self.first_error = self.first_error or other.first_error
        self.unscorable += other.unscorable
        self.causes += other.causes
        self.examples = other.examples | self.examples

    def count_unscorable(self, decisions: Decisions) -> None:
        for causes in decisions.unscorable().values():
            self.unscorable += 1
            for cause in causes:
                self.causes[cause["field"]] += 1
                self.examples.setdefault(cause["field"], cause["message"])

    @property
    def commonest_cause(self) -> str:
        ((name, rows),) = self.causes.most_common(1)
        return f"The commonest cause is '{name}', in {rows:,}: {self.examples[name]}"


class FileScoring:
    """Construction reads the file through once, so a file that must be refused is refused before any output.

    With `is_draft`, the output is a file that is thrown away on an error, and so one reading mostly serves for both.
    `fields` stands in for the model's own, to add marks for a gap. With one thread, `score` is called in order on
    the caller's.
    """

    def __init__(
        self,
        model: StoredPredictor,
        source: Source,
        options: ReadOptions,
        *,
        explain: bool = False,
        prefix: str = "",
        score: Score | None = None,
        check_size: Callable[[int, int], None] = lambda rows, columns: None,
        fields: Sequence[Field] | None = None,
        threads: int = 1,
        is_draft: bool = False,
    ) -> None:
        self._checked = CheckedTable(
            fields or model.fields,
            source,
            options,
            columns=model.file_columns,
            check_size=check_size,
            validator=model.validator,
            may_defer_survey=is_draft,
        )
        self.table = self._checked.table
        self.table.notes += exposure_notes(model.fields, self.table.names)
        self._names = [*self.table.header, *added_names(model, self.table.names, explain=explain, prefix=prefix)]
        self._added_types = [_DTYPES[kind] for kind in model.table_columns(explain=explain).values()]
        self._metadata = {f"tabserve.{key}": str(value) for key, value in model.identity.items()}
        self._model = model
        self._score = score
        self._explain = explain
        self._threads = threads

    def write(self, out: IO[bytes], progress: Progress = lambda share: None, *, parquet: bool = False) -> RowCounts:
        if totals := self._write_while_surveying(out, progress, parquet):
            return totals
        return self._write(out, self.table.batches(), self._checked.rows, progress, parquet)

    def _write_while_surveying(self, out: IO[bytes], progress: Progress, parquet: bool) -> RowCounts | None:
        """Reads every cell as the first batch's votes say. None, with `out` empty, unless the later votes agree."""
        batches = self._checked.unsurveyed
        first = list(islice(batches, 1))
        if not (first and self._is_settled()):
            self._checked.finish_survey()
            return None
        totals = self._write(out, _put_back(first, batches), self.table.rough_rows, progress, parquet)
        if not self._checked.finish_survey():
            return totals
        out.seek(0)
        out.truncate()
        return None

    def _is_settled(self) -> bool:
        try:
            self._checked.settle()
        except TableError:
            return False
        return True

    def _write(
        self, out: IO[bytes], batches: Iterable[Batch], rows: int, progress: Progress, parquet: bool
    ) -> RowCounts:
        """`rows` need only be near their number, and 0 for none."""
        totals = RowCounts()

        def scored(encode: Callable[[Batch, list[TypedCells]], _Encoded]) -> Iterator[_Encoded]:
            def work(batch: Batch) -> tuple[_Encoded, RowCounts]:
                added, counts = self._added_columns(batch)
                return encode(batch, added), counts

            for encoded, counts in _in_order(work, self._pieces(batches, rows), self._threads):
                totals.add(counts)
                yield encoded
                progress(totals.rows / rows)

        if parquet:
            from tabserve.tables.scoring.parquet_writing import parquet_rows, write_parquet  # slow to import

            encode = partial(parquet_rows, self._names)
            no_answers = [TypedCells.of(pl.Series(dtype=dtype)) for dtype in self._added_types]
            tables = scored(encode) if rows else [encode(self.table.no_records(), no_answers)]
            write_parquet(out, tables, self._metadata)
        else:
            out.write(csv_header(self._names))
            for lines in scored(_csv_rows):
                out.write(lines)
        return totals

    def _pieces(self, batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
        # A table of one batch is shared among the threads too.
        size = max(_PIECE_ROWS, math.ceil(rows / self._threads))
        if self._explain:
            size = min(_PIECE_ROWS, _EXPLAINED_CELLS // len(self._model.inputs) + 1)
        if isinstance(self._model, Policy):
            size = min(size, _POLICY_CELLS // self._model.width + 1, _WORDED_CELLS // self._model.worded_cells + 1)
        for batch in batches:
            yield from batch.pieces(size)

    def _added_columns(self, batch: Batch) -> tuple[list[TypedCells], RowCounts]:
        rows = self._checked.check(batch)
        if self._score is None:
            predictions = self._model.score(rows, explain=self._explain)
        else:
            predictions = self._score(rows, self._checked.texts(batch))
        added = []
        for cells, dtype in zip(predictions.table().values(), self._added_types, strict=True):
            values = cells.tolist() if dtype == pl.String else cells
            added.append(TypedCells.of(pl.Series(values, dtype=dtype, nan_to_null=True)))
        counts = RowCounts(len(batch), len(predictions.refused))
        if predictions.refused:
            row = min(predictions.refused)
            counts.first_error = f"line {batch.lines[row]}: {predictions.refused[row][0].msg}"
        if isinstance(predictions, Decisions):
            counts.count_unscorable(predictions)
        return added, counts


def _put_back(first: list[Batch], later: Iterable[Batch]) -> Iterator[Batch]:
    """Empties `first`, so that its memory is freed in its turn."""
    yield first.pop()
    yield from later


def _csv_rows(batch: Batch, added: list[TypedCells]) -> bytes:
    if batch.csv is not None and (lines := extended_lines(batch.csv, added)):
        return lines
    if batch.stored is None:
        return csv_rows([*batch.columns, *added])
    from tabserve.tables.readers.arrow_cells import arrow_cells  # slow to import

    return csv_rows([*arrow_cells(batch.stored), *added])


def _in_order(work: Callable[[Batch], _Result], batches: Iterable[Batch], threads: int) -> Iterator[_Result]:
    """Only a few batches are read ahead, so memory does not grow with the file."""
    if threads == 1:
        yield from map(work, batches)
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[_Result]] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(work, batch))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
