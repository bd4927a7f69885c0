"""Opening a book by its name or from its two tables, and one of its parts by that part's name."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tabserve.common.errors import TabserveError, listing
from tabserve.common.notes import Concern, Note
from tabserve.store.folder import Store
from tabserve.store.policies import holds_policy
from tabserve.tables.options import ReadOptions
from tabserve.tables.readers.source import Source
from tabserve.tables.readers.table import Table
from tabserve_training.data.claims.joining import Join, join
from tabserve_training.data.claims.window import refuse_claims_outside_the_window
from tabserve_training.data.columns import RawTable, load_table
from tabserve_training.inference.claims import refuse_claims_of_several_rows
from tabserve_training.project.amending import amended
from tabserve_training.project.perils.book import Book
from tabserve_training.project.perils.drafting import draft_book
from tabserve_training.project.perils.parts import Part
from tabserve_training.project.perils.tables import (
    ClaimsOptions,
    inferred_claims,
    is_about_claims,
    load_claims,
    refuse_options_of_one_table,
    with_costs,
    with_dates,
)
from tabserve_training.project.project import Project, make_project
from tabserve_training.project.sources import as_source, claims_table, spec_table, table_location
from tabserve_training.project.writing import amended_spec, new_spec, save_spec, with_section_changes
from tabserve_training.spec.claims import ClaimsSpec
from tabserve_training.spec.overrides import Overrides
from tabserve_training.spec.reading import explain_problem, load_spec, parse_spec, read_spec_text
from tabserve_training.spec.spec import SPEC_FILE, Spec, TableSpec, TargetSpec

Given = Path | Source | None


def is_book(store: Store, name: str, given: ClaimsOptions) -> bool:
    """Whether training this name prices by peril."""
    path = store.folder(name) / SPEC_FILE
    spec = load_spec(path) if path.exists() else None
    if spec and spec.claims and not spec.part:
        return True
    if given.claims is None and given != ClaimsOptions() and not (spec and spec.part):
        raise TabserveError("--on, --peril and the like describe a table of claims: name it with --claims.")
    is_model = not all(holds_policy(store.version_folder(name, version)) for version in store.versions(name))
    if given != ClaimsOptions() and (spec or is_model):
        other = f"Train '{spec.part.of}', of which it is a part" if spec and spec.part else "Choose another --name"
        raise TabserveError(f"'{name}' is a single model, so it takes no table of claims. {other}.")
    return given.claims is not None


def open_book(
    store: Store, name: str, policies: Given, given: ClaimsOptions, options: ReadOptions, overrides: Overrides
) -> Book:
    """A first spec is written only once the claims reconcile, so that a wrong key leaves nothing behind."""
    refuse_options_of_one_table(overrides)
    path = store.folder(name) / SPEC_FILE
    if not path.exists():
        book = _drafted(store, name, policies, given, options, overrides)
        if store.add_file(name, SPEC_FILE, book.project.text.encode()):
            return book
    book = _reopened(name, path, policies, given, options, overrides)
    if book.project.text != read_spec_text(path):
        save_spec(path, book.project.text)
    return book


def open_part(store: Store, spec: Spec, data: Given) -> Part:
    assert spec.part is not None
    whole = spec.part.of
    if data:
        raise TabserveError(
            f"A part learns from the tables that the spec of '{whole}' names. Change their paths there, or run: "
            f"tabserve train {whole} --data POLICIES --claims CLAIMS"
        )
    return Part.named_by(open_book(store, whole, None, ClaimsOptions(), ReadOptions(), Overrides()), spec.part)


def part_project(store: Store, path: Path, data: Given, overrides: Overrides | None) -> Project:
    text = read_spec_text(path)
    spec = parse_spec(text, path)
    part = open_part(store, spec, data)
    changed = amended_spec(text, spec, part.table(spec), overrides, path) if overrides else text
    project = replace(part.project(changed, path), name=path.parent.name)
    if changed != text:
        save_spec(path, changed)
    return project


def _drafted(
    store: Store, name: str, data: Given, given: ClaimsOptions, options: ReadOptions, overrides: Overrides
) -> Book:
    assert given.claims is not None
    if data is None:
        raise TabserveError("Name the table of policies first: tabserve train POLICIES --claims CLAIMS.")
    keys = given.keys(options)
    claims = load_claims(as_source(given.claims), keys, overrides.target or "")
    if not overrides.target:
        names = listing([column.name for column in claims.columns], 40)
        raise TabserveError(f"Say which column holds each claim's amount, with --target. The claims have: {names}.")
    amount = claims.require("amount column", overrides.target).name
    expected = [*overrides.columns, *(key.partition("=")[0] for key in given.on)]
    policies = load_table(as_source(data), options, expected)
    if is_about_claims(overrides.where, policies, claims):
        keys["where"], overrides = overrides.where, replace(overrides, where=None)

    def location(table: Given) -> str | None:
        return table_location(table, store, name) if isinstance(table, Path) else None

    try:
        section = inferred_claims(keys | {"path": location(given.claims)}, policies, claims)
    except ValidationError as error:
        raise TabserveError(" ".join(map(explain_problem, error.errors()))) from None
    joined = _joined(policies, claims, section, TargetSpec(column=amount, blank=overrides.blank), overrides.where)
    spec, table, notes = draft_book(
        joined, section, amount, overrides, TableSpec(path=location(data), **options.model_dump())
    )
    path = store.folder(name) / SPEC_FILE
    notes.append(Note(f"The spec is in {path}: edit it, then run 'tabserve train {name}'.", Concern.NEXT))
    reopen = partial(Table, as_source(data), options, expected=expected)
    return _book(make_project(name, new_spec(spec), path, table, True, notes, reopen), table, joined)


def _reopened(
    name: str, path: Path, data: Given, given: ClaimsOptions, options: ReadOptions, overrides: Overrides
) -> Book:
    text = read_spec_text(path)
    spec = parse_spec(text, path)
    assert spec.claims is not None
    opened = spec_table(spec, path.parent, data, options)
    if not opened.is_own and given.claims is None:
        raise TabserveError("Other policies have other claims: name those too, with --claims.")
    source, reading = claims_table(spec.claims, path.parent, given.claims)
    stated: dict[str, Any] = given.keys(options)
    keys = spec.claims.model_dump(exclude=set(ReadOptions.model_fields)) | reading.model_dump() | stated
    claims, policies = load_claims(source, keys, spec.target.column), opened.load()
    if is_about_claims(overrides.where, policies, claims):
        stated["where"], overrides = overrides.where, replace(overrides, where=None)
    if not opened.is_own:
        stated = {key: value for key, value in stated.items() if key not in ReadOptions.model_fields}
    text = with_section_changes(text, "claims", stated)
    section = parse_spec(text, path).claims
    assert section is not None

    target = spec.target.model_copy(update={"blank": overrides.blank or spec.target.blank})
    joined = _joined(policies, claims, section, target, overrides.where or spec.table.where)
    table = with_costs(joined, spec.target.column, [spec.column_of(field) for field in spec.fields])
    text, notes = amended(text, path, table, options if opened.is_own else None, overrides)
    return _book(make_project(name, text, path, table, opened.is_own, notes, opened.reopen), table, joined)


def _joined(policies: RawTable, claims: RawTable, section: ClaimsSpec, target: TargetSpec, where: str | None) -> Join:
    policies, claims = with_dates(policies, section.start, section.end), with_dates(claims, section.date)
    joined = join(policies, claims, section, target, where)
    refuse_claims_of_several_rows(joined, section.peril)
    refuse_claims_outside_the_window(joined)
    return joined


def _book(project: Project, table: RawTable, joined: Join) -> Book:
    section = project.spec.claims
    assert section is not None
    matched = (
        f"The claims of '{joined.claims.name}' are matched on {listing([key.in_policies.name for key in joined.keys])}"
    )
    if section.start and section.date:
        matched += f", and by '{section.date}' to the period from '{section.start}'"
        matched += f" to '{section.end}'" if section.end else ""
    return Book.of(replace(project, notes=[*joined.claims.notes, f"{matched}.", *project.notes]), table, joined)
