"""`tabserve export`: a rating table, or a policy over rating tables, as a workbook, CSV or SQL."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tabserve.cli.options import Models, Name, option
from tabserve.cli.output import say
from tabserve.common import atomic
from tabserve.common.errors import TabserveError, listing
from tabserve.store.folder import Store
from tabserve.store.policies import StoredPolicy
from tabserve.store.stored import StoredModel, StoredPredictor
from tabserve.tariffs.book import RateBook
from tabserve.tariffs.export.policies import PolicyBook, formulas_in
from tabserve.tariffs.export.translation import cuts_in_binary
from tabserve.tariffs.versions import rate_book

if TYPE_CHECKING:
    from tabserve.tariffs.export.sql.dialects import Dialect

_FORMATS = (".xlsx", ".csv", ".sql")
_DIALECTS = "postgres, duckdb, sqlite, spark, databricks, snowflake, bigquery, sqlserver or oracle."


def _of_sql(flag: str, about: str, **settings: Any) -> Any:
    return typer.Option(flag, help=about, rich_help_panel="For SQL", **settings)


def export(
    name: Name,
    output: Annotated[Path, option("output", "The file to write: .xlsx, .csv or .sql.", "--output", "-o")],
    source: Annotated[
        str | None, _of_sql("--from", "The table that it reads.", show_default="the model's name")
    ] = None,
    dialect: Annotated[str | None, _of_sql("--dialect", _DIALECTS, show_default="what the first three share")] = None,
    quoted: Annotated[
        bool, _of_sql("--quoted", "The table's names were created in quotes, and keep their case.")
    ] = False,
    prefix: Annotated[str, _of_sql("--prefix", "Put this before the names of the added columns.")] = "",
    version: Annotated[int | None, typer.Option(help="Use this stored version rather than the live one.")] = None,
    models: Models = None,
) -> None:
    """Write a rating table, or a policy over rating tables, as a workbook with a calculator or as one SQL query.

    A rating table can also be written as CSV. A query comes with a second file, which tests it on your engine.
    """
    suffix = output.suffix.lower()
    if suffix not in _FORMATS:
        raise TabserveError(f"'{output.name}' must end in .xlsx, .csv or .sql.")
    for flag, value in {"--from": source, "--dialect": dialect, "--quoted": quoted, "--prefix": prefix}.items():
        if value and suffix != ".sql":
            raise TabserveError(f"{flag} describes a query, so it goes with a .sql file.")
    store = Store.for_reading(models)
    stored = store.load_predictor(name, version)
    book = _book(store, stored)
    title = f"{name}, version {stored.version}"

    notes = []
    if suffix == ".sql":
        from tabserve.tariffs.export.sql import as_proof, as_sql
        from tabserve.tariffs.export.sql.dialects import find_dialect

        chosen, source = find_dialect(dialect), source or name
        exact_names = quoted or not chosen.folds_names
        query = as_sql(book, title, source, chosen, exact_names=exact_names, prefix=prefix)
        proof, rows = as_proof(book, title, chosen)
        beside = output.with_suffix(".test.sql")
        _write(output, query.encode())
        _write(beside, proof.encode())
        notes.append(f"To prove it on your engine, run {beside}: each of its {rows:,} rows must say 'ok'.")
        notes += [] if quoted else _name_notes(chosen, [*(field.column for field in book.read_fields), source])
    else:
        _write(output, _spreadsheet(book, title, suffix))
    if suffix != ".csv":
        notes += _arithmetic_notes(book)
    for line in (f"Wrote version {stored.version} of {name} to {output}. {book.summary()}", *notes):
        say(line)


def _book(store: Store, stored: StoredPredictor) -> RateBook | PolicyBook:
    if isinstance(stored, StoredModel):
        return rate_book(store, stored)
    assert isinstance(stored, StoredPolicy)
    books = {}
    for alias, model in stored.bundle.models.items():
        if (book := RateBook.of(model.manifest, model.bundle.tensors)) is None:
            raise TabserveError(
                f"A policy is exported only if all its models are rating tables, and version {model.version} of "
                f"{model.name} is not. Train one with 'tabserve train {model.name} --recipe rating --promote', "
                f"and publish {stored.name} again."
            )
        books[alias] = book
    return PolicyBook(stored, books)


def _spreadsheet(book: RateBook | PolicyBook, title: str, suffix: str) -> bytes:
    from tabserve.tariffs.export.workbook import as_workbook
    from tabserve.tariffs.lines import as_csv

    if suffix == ".xlsx":
        return as_workbook(book, title)
    if isinstance(book, PolicyBook):
        raise TabserveError("CSV holds one rating table and no formulas. Write a policy as .xlsx or .sql.")
    return as_csv(book)


def _write(path: Path, content: bytes) -> None:
    try:
        atomic.replace(path, content)
    except OSError as error:
        raise TabserveError(f"'{path}' cannot be written ({error.strerror}).") from None


def _name_notes(dialect: Dialect, names: list[str]) -> list[str]:
    from tabserve.tariffs.export.sql.dialects import DIALECTS, PORTABLE

    engine = DIALECTS["postgres"] if dialect is PORTABLE else dialect
    folded = [name for name in names if engine.name(name, exact=False) != engine.name(name)]
    if not folded:
        return []
    if dialect is PORTABLE:
        return [f"On PostgreSQL, add --dialect postgres if names such as '{folded[0]}' were created without quotes."]
    return [f"It finds names such as '{folded[0]}' if they were created without quotes. If not, add --quoted."]


def _arithmetic_notes(book: RateBook | PolicyBook) -> list[str]:
    old = [formula.text for formula in formulas_in(book) if cuts_in_binary(formula.program)]
    note = (
        f"This version predates decimal arithmetic: to it 0.5 // 0.1 is 4, and to the export 5. That may change "
        f"{listing(old)}. Train or publish it again, and they will agree."
    )
    return [note] if old else []
