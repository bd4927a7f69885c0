"""`tabserve export`, and `tabserve import` of an edited rating table."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tabserve.cli.options import Models, Name, option
from tabserve.cli.output import say
from tabserve.common import atomic
from tabserve.common.errors import TabserveError
from tabserve.store.folder import Store
from tabserve.store.stored import StoredModel

if TYPE_CHECKING:
    from tabserve.tariffs.book import RateBook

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
    model = Store.for_reading(models).load(name, version)
    book = rate_book(model)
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


def rate_book(model: StoredModel) -> RateBook:
    from tabserve.tariffs.book import RateBook

    book = RateBook.of(model.manifest, model.bundle.tensors)
    if book is None:
        raise TabserveError(
            f"Version {model.version} of {model.name} is not a rating table, so it has no cells. "
            f"Train one with 'tabserve train {model.name} --recipe rating', and name that version with --version."
        )
    return book
