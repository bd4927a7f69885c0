"""`tabserve predict`."""

from __future__ import annotations

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from tabserve.cli.options import (
    DecimalMark,
    Encoding,
    File,
    Header,
    HeaderRow,
    Missing,
    Models,
    Name,
    Order,
    Sheet,
    option,
)
from tabserve.cli.output import progress_bar, say, table_output
from tabserve.common import atomic
from tabserve.common.arrays import keep_freed_memory
from tabserve.common.errors import TabserveError
from tabserve.common.names import HeaderIndex
from tabserve.fields.field import Field
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions

if TYPE_CHECKING:
    from tabserve.tables.readers.signatures import Format
    from tabserve.tables.readers.table import Table

_PARQUET = (".parquet", ".pq")
_BATCH_SCRATCH_BYTES = 31 * 2**20  # glibc heeds no more than 32 MB


def predict(
    name: Name,
    file: File,
    output: Annotated[
        Path | None, option("output", "Write a .csv or .parquet file, not CSV to standard output.", "--output", "-o")
    ] = None,
    explain: Annotated[bool, option("explain", "Add each field's effect.")] = False,
    prefix: Annotated[str, option("prefix", "Put this before the names of the added columns.")] = "",
    missing: Missing = None,
    version: Annotated[int | None, typer.Option(help="Use this stored version rather than the live one.")] = None,
    models: Models = None,
    decimal: DecimalMark = None,
    date_order: Order = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    header: Header = None,
    header_row: HeaderRow = None,
) -> None:
    """Score a table. Exits with status 1 if any row has an error."""
    from tabserve.tables.readers.source import Source
    from tabserve.tables.scoring.files import FileScoring

    suffix = output.suffix.lower() if output else ""
    if output and suffix in (".xlsx", ".xls", ".gz", ".sas7bdat", ".xpt", ".sav", ".dta"):
        raise TabserveError(
            f"The scored table is CSV or Parquet: name it '{output.stem}.csv' or '{output.stem}.parquet'."
        )
    model = Store.for_reading(models).load_predictor(name, version)
    options = ReadOptions(
        decimal=decimal, date_order=date_order, encoding=encoding, sheet=sheet, header=header, header_row=header_row
    )
    fields = _with_marks(model.fields, missing or ())
    keep_freed_memory(_BATCH_SCRATCH_BYTES)
    with ExitStack() as stack:
        out = stack.enter_context(_replacing(output)) if output else table_output()
        # A bar would garble rows that are going to the same terminal.
        advance = (lambda *_: None) if out.isatty() else stack.enter_context(progress_bar("Scoring"))
        source = Source.from_path(file)
        is_draft = output is not None and not _is_stream(output)
        scoring = FileScoring(
            model, source, options, explain=explain, prefix=prefix, fields=fields, threads=_cores(), is_draft=is_draft
        )
        if output:
            _protect_input(file, output, scoring.table, "Parquet" if suffix in _PARQUET else "text")
        totals = scoring.write(out, lambda share: advance("Scoring", share), parquet=suffix in _PARQUET)
        out.flush()
    for note in scoring.table.notes:
        say(note, stderr=True)
    scored = totals.rows - totals.failed - totals.unscorable
    say(f"Scored {scored:,} of {totals.rows:,} rows with {name} version {model.version}.", stderr=True)
    if totals.unscorable:
        say(f"Unscorable rows: {totals.unscorable:,}. {totals.commonest_cause}", style="yellow", stderr=True)
    if totals.failed:
        raise TabserveError(
            f"Rows with an error: {totals.failed:,}; see that column. The first is on {totals.first_error}"
        )


def _cores() -> int:
    """Those that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _with_marks(fields: Sequence[Field], stated: Sequence[str]) -> list[Field]:
    """The fields, with each VALUE or COLUMN=VALUE of --missing as one more mark for a gap."""
    marks = [list(field.missing) for field in fields]
    index = HeaderIndex([field.column for field in fields])
    for text in stated:
        column, _, value = text.rpartition("=")
        owners = index.find(column) if column else []
        for position in owners or range(len(fields)):
            marks[position].append(value if owners else text)
    pairs = zip(fields, marks, strict=True)
    return [field.model_copy(update={"missing": tuple(own)}) for field, own in pairs]


def _protect_input(file: Path, output: Path, table: Table, written: Format) -> None:
    if file.is_dir() and output.resolve().is_relative_to(file.resolve()):
        raise TabserveError(f"'{output}' would become a part of the table that is scored. Write it outside '{file}'.")
    if not (output.exists() and output.samefile(file)):
        return
    if table.format != written:
        raise TabserveError(f"Writing over '{file}' would turn its {table.format} into {written}. Name another output.")
    if table.has_title:
        raise TabserveError(f"Writing over '{file}' would lose what stands above its header. Name another output.")


def _is_stream(path: Path) -> bool:
    """A device or a pipe, which must not be renamed over."""
    return path.exists() and not path.is_file()


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file is replaced only once every row is written."""
    if _is_stream(path):
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise TabserveError(f"The folder '{path.parent}' does not exist.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with atomic.replacing(path) as file:
        yield file
