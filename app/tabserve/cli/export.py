"""`tabserve export`: a rating table as a workbook, CSV or SQL."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from tabserve.cli.options import Models, Name, option
from tabserve.cli.output import say
from tabserve.cli.rate_books import rate_book
from tabserve.common import atomic
from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store

_FORMATS = (".xlsx", ".csv", ".sql")


def export(
    name: Name,
    output: Annotated[Path, option("output", "The file to write: .xlsx, .csv or .sql.", "--output", "-o")],
    source: Annotated[
        str | None, typer.Option("--from", help="The table that the SQL reads.", show_default="the model's name")
    ] = None,
    version: Annotated[int | None, typer.Option(help="Use this stored version rather than the live one.")] = None,
    models: Models = None,
) -> None:
    """Write a rating table as a workbook with a calculator, as CSV, or as one SQL query."""
    from tabserve.tariffs.export.sql import as_sql
    from tabserve.tariffs.export.workbook import as_workbook
    from tabserve.tariffs.lines import as_csv

    suffix = output.suffix.lower()
    if suffix not in _FORMATS:
        raise TabserveError(f"'{output.name}' must end in .xlsx, .csv or .sql.")
    if source is not None and suffix != ".sql":
        raise TabserveError("--from names the table that SQL reads, so it goes with a .sql file.")
    store = Store.for_reading(models)
    model = store.load(name, version)
    book = rate_book(store, model)
    title = f"{name}, version {model.version}"
    if suffix == ".sql":
        content = as_sql(book, title, source or name).encode()
    else:
        content = as_csv(book) if suffix == ".csv" else as_workbook(book, title)
    try:
        atomic.replace(output, content)
    except OSError as error:
        raise TabserveError(f"'{output}' cannot be written ({error.strerror}).") from None
    say(f"Wrote version {model.version} of {name} to {output}. {book.summary()}")
