"""Starting from a stored rating table: its bands stay, and its cells move only as far as the rows are credible."""

from __future__ import annotations

from dataclasses import replace

from tabserve.common.errors import TabserveError
from tabserve.store.plan import Choice
from tabserve.store.stored import StoredModel
from tabserve.tariffs.book import Page, RateBook
from tabserve.tariffs.edits.differences import broken_directions
from tabserve_training.data.dataset import Dataset
from tabserve_training.data.statements import StatedCell, StatedTable, Statements
from tabserve_training.project.stated.inputs import Inputs, whole_rows
from tabserve_training.project.stated.resolving import unit_of


def starting_from(
    model: StoredModel, max_change: float | None, stated: Statements, dataset: Dataset, inputs: Inputs
) -> Statements:
    """`max_change` is in percent. What the spec states overrules the version."""
    book = _comparable_book(model, dataset)
    if max_change is not None and book.tariff.unit == "amount":
        raise TabserveError("--max-change is a percentage of a factor, or of the odds. This table's cells are amounts.")
    if max_change is not None and not 0 <= max_change < 100:
        raise TabserveError(f"--max-change is a percentage from 0 to below 100, such as 10, not {max_change:g}.")

    tables = dict(stated.tables)
    for page in book.pages:
        names = tuple(each.name for each in page.inputs)
        names = names[::-1] if names[::-1] in tables else names
        is_unlisted = len(names) == 2 and not stated.guesses_pairs and names not in tables
        if _is_still_rated(page, inputs) and not is_unlisted and stated.left_out.isdisjoint(names):
            tables[names] = _started(tables.get(names, StatedTable()), page, book)
    for name in {name for names in tables for name in names if (name,) not in tables}:
        tables[name,] = StatedTable(rows={name: whole_rows(inputs.by_name[name])}, is_complete=True)

    known = {field.name for field in model.manifest.fields if field.role in ("input", "derived")}
    unrated = {name for name, rated in inputs.by_name.items() if rated.source.name in known and (name,) not in tables}
    broken = broken_directions(book)
    limit = "" if max_change is None else f", by at most {max_change:g}% a cell"
    start = Choice(kind="start", subject="every table", value=f"from version {model.version}{limit}", stated=True)
    return replace(
        stated,
        tables=tables,
        left_out=stated.left_out | unrated,
        guesses_pairs=False,
        earlier_fields={
            field.name: field.model_copy(update={"monotone": None}) if field.name in broken else field
            for field in model.manifest.fields
            if field.name in known
        },
        max_change=None if max_change is None else max_change / 100,
        plan=(start, *stated.plan),
    )


def _comparable_book(model: StoredModel, dataset: Dataset) -> RateBook:
    book = RateBook.of(model.manifest, model.bundle.tensors)
    if book is None:
        raise TabserveError(f"--toward needs a rating table, and version {model.version} of {model.name} is not one.")
    target = dataset.target
    if (book.target.column, book.target.labels, book.tariff.unit) != (target.column, target.labels, unit_of(dataset)):
        raise TabserveError(f"Version {model.version} has another target or family than the spec, so it is no start.")
    return book


def _is_still_rated(page: Page, inputs: Inputs) -> bool:
    now = [inputs.by_name.get(each.name) for each in page.inputs]
    return all(new and new.has_bands == old.has_bands for new, old in zip(now, page.inputs, strict=True))


def _started(table: StatedTable, page: Page, book: RateBook) -> StatedTable:
    points = book.tariff.points
    per_score = points.per_logit if points else 1.0
    start = [
        StatedCell({row.input.name: row for row in rows}, float(book.tariff.terms(value)) / per_score)
        for rows, value in page.cells()
    ]
    if table.is_complete:
        return replace(table, start=tuple(start))
    rows = {}
    for own in page.rows:
        name = own[0].input.name
        rows[name] = [*own, *table.rows.get(name, ())]
    return replace(table, rows=rows, is_complete=True, start=tuple(start))
