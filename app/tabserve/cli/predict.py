"""`tabserve predict`."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from tabserve.cli.options import DecimalMark, Encoding, File, Header, HeaderRow, Models, Name, Order, Sheet, option
from tabserve.cli.output import progress_bar, say
from tabserve.common import atomic
from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.tables.options import ReadOptions


def predict(
    name: Name,
    file: File,
    output: Annotated[
        Path | None, option("output", "Write the CSV here, not to standard output.", "--output", "-o")
    ] = None,
    explain: Annotated[bool, option("explain", "Add each field's effect.")] = False,
    prefix: Annotated[str, option("prefix", "Put this before the names of the added columns.")] = "",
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
    from tabserve.tables.scoring import FileScoring
    from tabserve.tables.source import Source

    if output and output.suffix.lower() in (".xlsx", ".xls", ".parquet", ".gz"):
        raise TabserveError(f"The scored table is CSV: name it '{output.with_suffix('.csv').name}'.")
    model = Store.for_reading(models).load(name, version)
    options = ReadOptions(
        decimal=decimal, date_order=date_order, encoding=encoding, sheet=sheet, header=header, header_row=header_row
    )
    with ExitStack() as stack:
        out = stack.enter_context(_replacing(output)) if output else sys.stdout.buffer
        # A bar would garble rows that are going to the same terminal.
        advance = (lambda *_: None) if out.isatty() else stack.enter_context(progress_bar("Scoring"))
        scoring = FileScoring(model, Source.from_path(file), options, explain=explain, prefix=prefix)
        tally = scoring.write(out, lambda rows: advance("Scoring", rows / scoring.rows))
        out.flush()
    for note in scoring.table.notes:
        say(note, stderr=True)
    say(
        f"Scored {tally.rows - tally.failed:,} of {tally.rows:,} rows with {name} version {model.version}.", stderr=True
    )
    if tally.failed:
        raise TabserveError(
            f"Rows with an error: {tally.failed:,}; see that column. The first is on {tally.first_error}"
        )


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file is replaced only once every row is written."""
    if path.exists() and not path.is_file():  # a device or a pipe, which must not be renamed over
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    if not path.parent.is_dir():
        raise TabserveError(f"The folder '{path.parent}' does not exist.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with atomic.replacing(path) as file:
        yield file
